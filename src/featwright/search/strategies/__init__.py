"""The ways to search: the default, FETCH with its random control, and SMART."""
