"""Chat templates, and the formats in which models think and call tools."""
