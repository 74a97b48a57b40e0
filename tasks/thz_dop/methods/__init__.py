"""The methods that compete on the problem. Each plug-in module has the name of its method."""
