"""Pre-training FETCH's policy (section 3.4 of its paper) and SMART's agent on many tables."""
