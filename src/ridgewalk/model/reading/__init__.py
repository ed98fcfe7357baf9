"""From what the user names to rows, in as few reads as will do."""
