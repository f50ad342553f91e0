"""These modules turn a user's files, or the default site's figures, into DSSAT's inputs."""
