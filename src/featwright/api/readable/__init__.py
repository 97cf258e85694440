"""The readable models: a few curves and tables that add up to a prediction.

`estimators` has what users call, `request` checks what they ask for, and `fitting` is the way of
one fit. `price` compares the model with LightGBM, on the user's `fixed_splits` if there are any.
`planning` writes the model as a plan, and `scorecard` turns it into whole points.
"""
