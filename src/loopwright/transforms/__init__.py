"""Checked rewrites that passes, transform ops and the optimizer compose."""
