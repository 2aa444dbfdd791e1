"""Rewrites that change which loops there are, and the order of their iterations."""
