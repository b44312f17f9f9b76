"""The parts of the `nlu_mlp` family, and what its card says."""

from manyturn.modeling.inference.family import Family

FAMILY = Family(
    recipe="manyturn.modeling.nlu_mlp.recipe:MlpRecipe",
    corpus="manyturn.modeling.utterances.corpus:UtteranceCorpus",
    builder="manyturn.modeling.nlu_mlp.builder:MlpBuilder",
    processor="manyturn.modeling.nlu_mlp.processing_nlu_mlp:MlpProcessor",
    responders={"multi-label-nlu": "manyturn.modeling.nlu_mlp.responder:MlpResponder"},
    description="A baseline for multi-label intents: an MLP on a frozen sentence encoder (Casanueva et al., 2022).",
    limits="It finds intents only, and none that it had no examples of.",
    example="Please cancel it and try again tomorrow at 9 pm",
)
