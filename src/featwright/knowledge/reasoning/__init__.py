"""Triples, the logic that they state, and the two reasoners that follow it."""
