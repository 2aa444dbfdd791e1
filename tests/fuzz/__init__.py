"""Differential fuzzing of the passes and of native -O3. `make fuzz` is the long run."""
