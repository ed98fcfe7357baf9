"""From a table's columns to a problem: its terms, their bands and the penalty."""
