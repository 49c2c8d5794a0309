"""Frames in, values out; no files and no clock."""
