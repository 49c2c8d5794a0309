"""Validation with Great Expectations: a frame in, plain findings out."""
