"""Map each column to a concept, a unit and a role."""
