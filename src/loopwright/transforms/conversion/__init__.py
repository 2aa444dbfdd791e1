"""Saying the same in another dialect, or with another kind of loop."""
