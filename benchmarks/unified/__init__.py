"""Making the shipped models, and comparing every detector on texts that none has seen."""
