"""A study's tables, figures and datasets."""
