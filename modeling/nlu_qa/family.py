"""The parts of the `nlu_qa` family, and what its card says."""

from manyturn.modeling.inference.family import Family

FAMILY = Family(
    recipe="manyturn.modeling.nlu_qa.recipe:QaRecipe",
    corpus="manyturn.modeling.utterances.corpus:UtteranceCorpus",
    builder="manyturn.modeling.nlu_qa.builder:QaBuilder",
    processor="manyturn.modeling.nlu_qa.processing_nlu_qa:QaProcessor",
    responders={"multi-label-nlu": "manyturn.modeling.nlu_qa.responder:QaResponder"},
    description=(
        "A baseline that treats intents and slots as questions about the utterance (Casanueva et al., 2022).\n\n"
        'For an intent it picks "yes" or "no", put before the utterance; for a slot, a span or nothing.'
    ),
    limits="It needs one pass of the encoder per label, and finds each slot at most once in an utterance.",
    example="Please cancel it and try again tomorrow at 9 pm",
)
