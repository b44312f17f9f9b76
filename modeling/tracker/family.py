"""The parts of the `tracker` family, and what its card says."""

from manyturn.modeling.inference.family import Family

FAMILY = Family(
    recipe="manyturn.modeling.tracker.recipe:TrackerRecipe",
    corpus="manyturn.modeling.tracker.corpus:TrackerCorpus",
    builder="manyturn.modeling.tracker.builder:TrackerBuilder",
    processor="manyturn.modeling.tracker.processing_tracker:TrackerProcessor",
    responders={
        "dialog-state": "manyturn.modeling.tracker.responder:TrackerResponder",
        "dialog-response": "manyturn.modeling.tracker.assistant_responder:AssistantResponder",
    },
    description=(
        "Tracks a dialogue's state, its intent, the slots that the user asks about and the user's acts, for any "
        "schema.\n\n"
        "An encoder reads each exchange once. The descriptions of the schema's slots query what it read, and each slot "
        "keeps its value or takes a listed one, the dialogue's own words, or another slot's value."
    ),
    limits=(
        "It is for English. It is less accurate on a schema that it was not trained on, above all for slots with like "
        "descriptions. A slot holds one value. An exchange longer than the encoder's limit is refused."
    ),
    example=[{"role": "user", "content": "I am looking for a cheap restaurant in the centre."}],
)
