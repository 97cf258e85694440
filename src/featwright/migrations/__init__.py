"""Opening what earlier releases saved. No other package knows of their formats."""
