"""The stored run: its format and its store."""
