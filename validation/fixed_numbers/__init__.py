"""Finds the fixed numbers that a larger task or a longer run outgrows, by watching an agent's code run."""
