"""From a summary and a penalty to a solution."""
