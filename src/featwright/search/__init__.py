"""Search for features, and validate what is found.

`problem` holds a search's inputs and results. `validation` runs a strategy on it, and measures the
`gain` on other rows. The `default` strategy runs one `round` after another: `proposals` lists
candidates, `screening` cuts them to a shortlist, and `selection` chooses among those. It asks the
`scorer`, which cross-validates one of the `models`, or one of their `surrogates`, on `folds` and by
one of the `metrics`.
"""
