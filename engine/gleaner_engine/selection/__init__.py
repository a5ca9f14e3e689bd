"""Confidence, error rates, and the choice of what to keep."""
