"""Rewrites that change which buffer an access reaches, or remove the access."""
