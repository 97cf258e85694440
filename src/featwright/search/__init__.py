"""The strategies that look for features, and the validation of what they find."""
