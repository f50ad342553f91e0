"""The methods that a study compares, and their protocol."""
