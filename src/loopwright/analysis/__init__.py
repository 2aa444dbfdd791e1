"""Facts about programs: aliasing, effects, value ranges, the polyhedral model and legality."""
