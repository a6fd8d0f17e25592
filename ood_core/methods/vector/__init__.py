"""Methods that separate factors in the embedding."""
