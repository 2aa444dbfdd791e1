"""A loop optimizer and JIT for MLIR."""

__version__ = "0.1.0"
