"""What NLU loaders, metrics and models share: ontologies and canonical slot values."""
