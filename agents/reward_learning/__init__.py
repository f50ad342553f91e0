"""Neural reward models, their losses, and the segments that they learn from."""
