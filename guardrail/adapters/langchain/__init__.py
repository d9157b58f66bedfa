"""LangChain's chat models and agents."""
