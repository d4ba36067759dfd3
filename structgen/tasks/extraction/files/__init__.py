"""Batch jobs over files: reading texts, and writing results so that a killed job can go on."""
