"""ERM, the environment objectives and GSAT."""
