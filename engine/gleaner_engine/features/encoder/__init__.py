"""Frozen pretrained speech encoders, as extractors of features."""
