"""Additive models: a sum of one smooth curve or one table for each input.

`basis` turns an input into columns, `loss` fits a generalised linear model to those, and
`regression` chooses how smooth each part is. `estimator` is the model that the name "additive"
stands for. `effects` cuts a fit down to what a person can read.
"""
