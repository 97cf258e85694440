"""List the candidates that a round screens. `proposers` has the table of all ways to do so."""
