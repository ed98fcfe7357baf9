"""A model for people to read: its summary, its report and tables for a paper."""
