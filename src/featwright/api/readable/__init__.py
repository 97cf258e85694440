"""The readable models: a few curves and tables that add up to a prediction.

`estimators` has what users call, and `fitting` the way of one fit. `price` compares the model with
LightGBM, `planning` writes it as a plan, and `scorecard` turns it into whole points.
"""
