"""Anthropic's protocol. The codec imports no SDK, since the gateway uses it on plain JSON."""
