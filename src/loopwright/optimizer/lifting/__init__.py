"""From IR to updates, so that the way a loop was written no longer matters."""
