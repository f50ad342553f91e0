"""These modules run DSSAT, for whole seasons or a day at a time."""
