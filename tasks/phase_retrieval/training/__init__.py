"""Training a network: crops, pairs, the loop, and the task that sweeps it."""
