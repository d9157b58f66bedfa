"""The checks that need no model. Most are a function from a passage and the settings to faults."""
