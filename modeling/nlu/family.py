"""The parts of the `nlu` family, and what its card says."""

from manyturn.modeling.inference.family import Family

FAMILY = Family(
    recipe="manyturn.modeling.nlu.recipe:NluRecipe",
    corpus="manyturn.modeling.utterances.corpus:UtteranceCorpus",
    builder="manyturn.modeling.nlu.builder:NluBuilder",
    processor="manyturn.modeling.nlu.processing_nlu:NluProcessor",
    responders={"multi-label-nlu": "manyturn.modeling.nlu.responder:NluResponder"},
    description=(
        "Finds intents and typed slot values in one pass of an encoder.\n\n"
        "Each intent has query vectors, made from its name, description and any keywords, and scores an utterance by "
        "its best-matching token. A model trained on single intents instead gives the intent nearest to the whole "
        "utterance, or none if that is far. A span CRF over the same tokens finds the slots."
    ),
    limits=(
        "It knows only the intents and slots in its config. Slots never overlap. Canonical values are read by rules "
        "for English. Text longer than the encoder's limit is refused."
    ),
    example="Please cancel it and try again tomorrow at 9 pm",
)
