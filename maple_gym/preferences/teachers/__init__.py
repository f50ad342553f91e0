"""Simulated people, and the person at the terminal."""
