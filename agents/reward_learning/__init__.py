"""Neural reward models, and the loop that learns one while an agent trains."""
