"""Finding and decoding a user's files."""
