"""Tables wherever they live."""
