"""Graph and explanation types, batching and feature encoders."""
