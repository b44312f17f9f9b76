"""The parts of the `assistant` family, and what its card says. What it trains is a tracker."""

from dataclasses import replace

from manyturn.modeling.tracker.family import FAMILY as TRACKER

FAMILY = replace(
    TRACKER,
    recipe="manyturn.modeling.assistant.recipe:AssistantRecipe",
    corpus="manyturn.modeling.assistant.corpus:AssistantCorpus",
    builder="manyturn.modeling.assistant.builder:AssistantBuilder",
    responders={task: TRACKER.responders[task] for task in ("dialog-response", "dialog-state")},
    description=(
        "An assistant for one schema: a tracker that was tuned on dialogues simulated from it.\n\n"
        "The tracker reads what the user says. Code decides and speaks, so a reply states only what is in the tables, "
        "and a transaction is made only after it was read back and confirmed. The pipeline `dialog-state` gives just "
        "what the tracker understood."
    ),
    limits=(
        "It is for English, and a slot holds one value. Its scores come from simulated users, and people will say "
        "things that those do not. Without `actions`, its transactions are simulated, and it says so."
    ),
    example=[{"role": "user", "content": "What can you do?"}],
)
