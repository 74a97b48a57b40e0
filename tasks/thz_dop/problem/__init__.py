"""What every method is given and judged by: the model, the scenes, the noise, the loss and the pictures."""
