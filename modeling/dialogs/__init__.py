"""What the families trained on task-oriented dialogues with states share."""
