"""The built-in live sources. `guardrail.sources` has the names that users import."""
