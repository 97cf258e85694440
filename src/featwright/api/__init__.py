"""What users call: the estimators, `Question`, `evaluate` and `Plan`. All fits start in `task`."""
