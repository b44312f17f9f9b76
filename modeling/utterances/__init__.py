"""What the families trained on labelled utterances share."""
