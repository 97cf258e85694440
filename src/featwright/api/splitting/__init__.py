"""Decide how a task's rows are split, so that a gain on held-out rows holds on new ones."""
