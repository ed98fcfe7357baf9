"""What a fit is asked to make of its columns: roles, terms and expressions, none run as code."""
