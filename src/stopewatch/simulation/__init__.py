"""Simulated paste plants with a known strength law, for the demo, tests and benchmarks."""
