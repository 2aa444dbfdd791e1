"""From updates to a loop tree: the decisions, each checked against the dependences."""
