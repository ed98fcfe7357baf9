"""Text, Parquet, workbooks and frames, read and written a chunk at a time."""
