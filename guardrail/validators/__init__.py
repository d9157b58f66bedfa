"""The built-in validators. Each has the interface that users' own have, and says `is_quick` to run on the event loop."""
