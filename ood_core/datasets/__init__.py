"""Benchmarks, their splits and their downloads."""
