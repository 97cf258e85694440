"""Propose features from the mapped columns."""
