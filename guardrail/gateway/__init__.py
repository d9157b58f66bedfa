"""`guardrail serve`: the guard behind the providers' own HTTP protocols. It carries, and checks nothing itself."""
