"""The U-nets of `method=dop`, and the encoder of `method=ppae`."""
