"""From a table to a model that predicts, explains itself and can be saved."""
