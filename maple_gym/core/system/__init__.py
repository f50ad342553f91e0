"""Files, caches and devices."""
