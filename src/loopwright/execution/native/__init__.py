"""Machine code: making it, loading it, and calling it from Python or C."""
