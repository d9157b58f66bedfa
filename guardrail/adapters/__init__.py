"""Adapters carry text between a client and the gate. They decide nothing, and each imports only its own SDK."""
