"""Methods for sequences of snapshots."""
