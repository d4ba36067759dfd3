"""From a format, tools and an output to the grammar of a reply."""
