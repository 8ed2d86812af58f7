"""The read side: keeps the views up to date and answers queries."""
