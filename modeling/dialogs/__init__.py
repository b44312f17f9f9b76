"""What the families trained on task-oriented dialogues with states share."""

LIMITS = (
    "It knows only the services and slots of its schema, in the language and the wording of its training dialogues, "
    "and needs that schema's tables to reply. Nothing checks that a reply is true. "
    "Bookings are simulated: their references and other details are made up."
)
