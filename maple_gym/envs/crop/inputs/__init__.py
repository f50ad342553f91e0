"""From a user's files, or the default site's figures, to the files that DSSAT reads."""
