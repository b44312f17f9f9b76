"""One folder per model family, and the training and evaluation path that they share."""
