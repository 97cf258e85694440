"""Measuring features: the screening kernel, models, folds, metrics and the leak check."""
