"""Graphs, forced alignment, beam search and lattices."""
