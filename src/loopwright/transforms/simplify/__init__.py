"""Rewrites that make any IR smaller: the worklist driver, common subexpressions, blocks and affine maps."""
