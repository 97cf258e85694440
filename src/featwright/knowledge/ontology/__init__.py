"""What is known before any table is seen: concepts, units and words, from Turtle files."""
