"""Moving code across function boundaries."""
