"""From a loop tree to `scf`, `vector` and `memref` ops. Nothing is decided here."""
