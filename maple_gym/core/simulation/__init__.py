"""Gymnasium's single and vector interfaces over a batched simulator."""
