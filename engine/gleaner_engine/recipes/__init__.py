"""Recipes: short, deterministic functions over resumable steps."""
