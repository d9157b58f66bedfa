"""Names that a claim may have made up: contacts, named sources and legal authorities."""
