"""KInIT: fine-tuned language models and statistical detectors, voting by language."""
