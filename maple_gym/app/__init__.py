"""The command line and the teaching page parse input, call a workflow, and show its result."""
