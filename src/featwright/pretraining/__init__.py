"""Pre-training FETCH's policy on many tables (section 3.4 of its paper)."""
