"""An OpenAI-compatible server on one model's scheduler. Read `app`, then `exchange`."""
