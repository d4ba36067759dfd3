"""Chat templates, and the formats in which models think and call tools.

One turn, in the order in which to read the code:

1. `messages` and `tools` check what the user gave.
2. `conversation` lays the prompt out with `templates`, in the `formats` that `tool_support` finds there,
   or with the `fallback` where it finds none.
3. `grammar` constrains the reply, and `coach` watches over it on the decode thread.
4. `reading` turns its text into `events`.
"""
