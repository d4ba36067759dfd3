"""Tool calls for a model that was never taught them."""
