"""Making a bundle from a checkpoint. Opening one is in `inference/`."""
