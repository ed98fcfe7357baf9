"""Array namespaces, double-double arithmetic and threads."""
