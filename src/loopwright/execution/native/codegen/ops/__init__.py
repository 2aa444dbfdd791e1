"""The code for each op, in a module named after its dialect, which is loaded when the first such op is met."""
