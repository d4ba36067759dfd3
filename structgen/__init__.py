"""Valid, typed output from local language models."""
