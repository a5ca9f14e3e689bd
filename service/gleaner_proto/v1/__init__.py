"""The stubs of `gleaner.v1`. proto/generate.py writes every other file here."""
