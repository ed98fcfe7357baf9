"""Files and data frames as blocks of numbers, and the encoding that a model stores."""
