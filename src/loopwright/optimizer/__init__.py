"""The automatic -O levels."""
