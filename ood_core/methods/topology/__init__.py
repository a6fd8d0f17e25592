"""Methods that split a graph into an invariant and a variant part."""
