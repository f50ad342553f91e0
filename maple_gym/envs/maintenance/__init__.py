"""MachineMaintenance-v0: a machine that wears, and can be maintained."""
