"""Messages, attachments, archives, addresses and organizations."""
