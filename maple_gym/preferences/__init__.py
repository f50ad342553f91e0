"""Learning what a person wants."""
