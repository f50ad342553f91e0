"""A workflow is the whole job behind a command, and can be called from Python."""
