"""Llama-architecture safetensors to GGUF, with gguf and numpy alone."""
