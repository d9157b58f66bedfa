"""One guarded call: read, attribute, validate, verdict, action. It is given a `Policy`, and does no I/O itself."""
