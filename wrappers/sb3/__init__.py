"""Stable-Baselines3's vector interface over Gymnasium's."""
