"""What the families trained on open-domain chats share."""
