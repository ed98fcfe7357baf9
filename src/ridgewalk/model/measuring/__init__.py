"""What a solved table shows: its figures, errors and findings."""
