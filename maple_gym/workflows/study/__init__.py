"""A study compares methods over environments, teachers and seeds."""
