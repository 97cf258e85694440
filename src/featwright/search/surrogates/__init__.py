"""Compiled stand-ins for LightGBM and the random forest, which selection fits hundreds of times."""
