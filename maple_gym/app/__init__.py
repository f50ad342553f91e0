"""The command line. It parses, calls a workflow, and prints."""
