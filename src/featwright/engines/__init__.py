"""Computing formulas and windows."""
