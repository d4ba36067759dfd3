"""llama.cpp, and finding and importing models for it."""
