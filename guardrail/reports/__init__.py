"""Reports that cite tickets, code and pages: the `report` profile, its reader and rules, and its live sources."""
