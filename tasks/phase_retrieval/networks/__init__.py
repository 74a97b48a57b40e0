"""The networks' designs, their weights, and running them."""
