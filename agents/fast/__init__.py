"""Faster PPO and SAC, with Stable-Baselines3's interface."""
