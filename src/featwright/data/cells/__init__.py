"""How one cell becomes a value, whatever file or batch it came in."""
