"""Our own detector: two small networks that read a language model's states and statistics."""
