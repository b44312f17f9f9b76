"""What the families trained on bAbI dialogues share."""
