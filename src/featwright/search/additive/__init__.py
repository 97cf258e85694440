"""Additive models: a sum of one smooth curve or one table for each input.

`basis` turns an input into columns, `loss` fits a generalised linear model to those, and
`regression` chooses how smooth each part is. `judge` is that model as an estimator, which is what
the name "additive" stands for. `effects` cuts a fit down to what a person can read.
"""
