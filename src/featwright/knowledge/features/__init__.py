"""From mapped columns to the features that the graph proposes."""
