"""The search for a readable model: a few terms, each a curve or a table over one formula.

`search` runs the rounds, on the terms that `candidates` makes of the proposed formulas. `evidence`
chooses terms by their marginal likelihood, `monotone` says which formulas keep a column's
direction, and `model` fits the chosen terms and writes them as formulas. `training` joins the
search and the fit.
"""
