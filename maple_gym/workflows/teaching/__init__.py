"""These modules run a teaching session, and know nothing of how its page is served."""
