"""A profile is a prompt, a reader and a list of validators. The door imports each on first use."""
