"""Canonicalization of the scf dialect. Rules are tried in the order of their modules' import."""

from importlib import import_module

for _module in "branches", "loops", "parallel", "forwarding":
    import_module(f"{__name__}.{_module}")
