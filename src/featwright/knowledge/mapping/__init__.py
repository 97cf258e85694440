"""From a column to its concept, unit and role."""
