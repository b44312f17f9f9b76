"""Recipes, the trainer, optimisers, run folders, cards, plots and processes."""
