"""Training: one loop for every network, with its config, data, masks and losses."""
