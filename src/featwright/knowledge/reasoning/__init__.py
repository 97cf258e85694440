"""Read RDF and OWL, and reason over them by forward chaining or with HermiT."""
