"""Set up and fit the model that features are scored with: a named one, or the user's own."""
