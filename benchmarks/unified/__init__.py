"""Making the shipped detectors, and comparing every detector on the same unseen texts."""
