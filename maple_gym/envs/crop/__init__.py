"""DSSATCrop-v0 simulates a season of maize in DSSAT."""
