"""Where queries come from, and which one is asked."""
