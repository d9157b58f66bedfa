"""The built-in validators. They have the interface that users' own have; `is_quick` keeps one on the event loop."""
