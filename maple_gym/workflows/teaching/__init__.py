"""A teaching session, apart from the page that shows it."""
