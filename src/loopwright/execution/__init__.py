"""Running programs: the interpreter, native code and the equivalence check."""
