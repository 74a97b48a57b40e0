"""The only corner that imports Ray. Enter through `cluster.connect`, which sets Ray's environment first."""
