"""Judge any formula: its unit, whether it breaks a rule, and how interpretable it is."""
