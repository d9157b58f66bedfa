"""The values that every layer shares: evidence, claims, findings, results and errors."""
