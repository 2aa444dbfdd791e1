"""The IR: operations, values, types, attributes, rewriting, diagnostics and remarks."""
