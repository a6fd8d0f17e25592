"""The parts of the Dynamics page."""
