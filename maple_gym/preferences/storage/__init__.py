"""The preference file."""
