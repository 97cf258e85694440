"""Find a few readable formulas that make your model better on rows it never saw."""
