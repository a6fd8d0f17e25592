"""Layers and tensor functions that methods share."""
