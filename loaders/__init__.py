"""One dataset builder per benchmark."""
