"""The tabs of `manyturn demo`. Whatever a visitor types or a file holds is shown as text.

`chat.py`, `utterance.py` and `failures.py` are the three kinds of tab. A conversation is kept by `conversations.py`,
and `guides/` says what each kind of model is, and what to say to it next.
"""
