"""Running DSSAT: whole seasons, or a day at a time."""
