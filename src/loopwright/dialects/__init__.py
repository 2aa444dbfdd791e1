"""Each op, declared once: syntax, verifier, effects, evaluation, folds and canonicalization rules."""
