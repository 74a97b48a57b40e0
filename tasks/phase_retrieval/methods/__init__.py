"""The shipped values of `method`. Each is a plug-in, as a user's own is."""
