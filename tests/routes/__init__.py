"""Every route to a fit or a validation, and the problems that all of them are tried on."""
