"""The ontology's concepts, units and words, which are known before any table is seen."""
