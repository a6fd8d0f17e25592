"""What is computed from a trained run."""
