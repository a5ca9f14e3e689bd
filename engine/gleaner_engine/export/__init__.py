"""Giving a corpus back in the formats of other programs."""
