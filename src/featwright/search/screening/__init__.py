"""From all that could be built to a short, diverse list that is worth a model fit."""
