"""The loop, devices, background jobs and sweeps."""
