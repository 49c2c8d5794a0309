"""Advice in words and figures."""
