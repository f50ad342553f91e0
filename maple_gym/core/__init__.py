"""The types and functions that every environment, learner and agent shares."""
