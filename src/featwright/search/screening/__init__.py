"""Cut thousands of candidates to a short, diverse list that is worth fitting a model on."""
