"""Our own detector: a small network that reads a language model's states, token by token."""
