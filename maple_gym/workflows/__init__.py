"""The whole jobs, each callable from Python."""
