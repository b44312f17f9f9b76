"""What the MultiWOZ models share."""
