"""Whether a formula makes sense, what its unit is, and how easily it is read."""
