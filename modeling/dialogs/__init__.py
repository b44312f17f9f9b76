"""What the families trained on task-oriented dialogues with states share."""

LIMITS = (
    "It knows only the services and slots of its schema, in the language and the wording of its training dialogues, "
    "and needs that schema's tables to reply. In a chat, a generated turn is said only if the tables bear it out, and "
    "is otherwise replaced by a stock reply. It can still mishear a request. A booking is read back first, and is "
    "simulated unless `actions` are given."
)
