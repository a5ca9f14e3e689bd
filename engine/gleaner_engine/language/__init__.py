"""Lexicons and n-gram language models."""
