"""One folder per metric: a scorer, a thin `evaluate` module and a card."""
