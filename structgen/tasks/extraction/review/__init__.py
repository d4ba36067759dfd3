"""Showing a text with its fields highlighted."""
