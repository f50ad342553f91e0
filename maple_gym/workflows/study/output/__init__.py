"""Write a study's tables, figures and datasets."""
