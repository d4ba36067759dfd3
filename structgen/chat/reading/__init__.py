"""From the text of a reply, as it arrives, to events and calls."""
