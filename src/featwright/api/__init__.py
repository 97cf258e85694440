"""One fit seen from outside: its settings, preparing the table, and building the result."""
