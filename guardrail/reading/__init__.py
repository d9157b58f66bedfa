"""Readers of model text. They do no I/O, and every span that they give is an offset into the raw draft."""
