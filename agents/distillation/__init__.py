"""Distilling an agent into rules that a person can follow."""
