"""Acoustic models, their statistics and their transforms."""
