"""Users' files, and the prompts and schemas that ship with the package."""
