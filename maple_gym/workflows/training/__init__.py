"""These modules serve only the `train` workflow."""
