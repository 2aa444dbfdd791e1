"""MLIR text: lexer, parser, printer and declarative op formats."""
