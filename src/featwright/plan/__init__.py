"""A plan as a value: its formulas and what they learnt, its edits, and its JSON."""
