"""A study: methods × environments × teachers × seeds."""
