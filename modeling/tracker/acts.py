"""The dialogue acts that the tracker tells apart, named as in Schema-Guided Dialogue."""

# What the user does in a turn, whatever the slots.
SERVICE_ACTS = (
    "inform_intent",
    "affirm_intent",
    "negate_intent",
    "affirm",
    "negate",
    "select",
    "request_alts",
    "thank_you",
    "goodbye",
)
USER_SLOT_ACTS = ("inform", "request")
# Learning the system's acts too teaches which slot a bare answer belongs to. They are not reported.
SYSTEM_SLOT_ACTS = ("inform", "request", "offer", "confirm")
SLOT_ACTS = (*USER_SLOT_ACTS, *SYSTEM_SLOT_ACTS)
