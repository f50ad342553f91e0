"""DSSATCrop-v0: a season of maize in DSSAT."""
