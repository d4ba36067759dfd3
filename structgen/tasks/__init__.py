"""What users ask of a model: generation, extraction, tool calls and agents."""
