"""The adapter from Gymnasium's vector environments to Stable-Baselines3's."""
