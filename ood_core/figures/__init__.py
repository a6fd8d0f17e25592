"""Drawings, all in one palette."""
