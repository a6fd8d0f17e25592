"""OOD Lens: graph learning under distribution shift."""
