"""Methods that search for an architecture."""
