"""A model on new rows: predictions, intervals and scores."""
