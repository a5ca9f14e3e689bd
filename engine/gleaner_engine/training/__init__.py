"""Procedures that turn examples into recognisers."""
