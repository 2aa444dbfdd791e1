"""Staging data in fast memory: which part of a buffer to copy, the copies, and overlapping them with the work."""
