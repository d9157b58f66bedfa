"""The checks that need no model. Each is a function from a passage and the settings to faults."""
