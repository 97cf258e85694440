"""The learning agents: their networks, their training and their saved weights."""
