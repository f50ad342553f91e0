"""OSMRouting-v0: drive across a real road map."""
