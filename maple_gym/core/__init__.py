"""What every environment, learner and agent shares."""
