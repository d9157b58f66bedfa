"""Quantities: reading them from text, comparing them, and working one out from others."""
