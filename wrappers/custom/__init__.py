"""Concepts and a task for a user's own environment."""
