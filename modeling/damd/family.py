"""The parts of the `damd` family, and what its card says."""

from manyturn.modeling.dialogs import LIMITS
from manyturn.modeling.inference.family import Family

FAMILY = Family(
    recipe="manyturn.modeling.damd.recipe:DamdRecipe",
    corpus="manyturn.modeling.dialogs.corpus:DialogCorpus",
    builder="manyturn.modeling.damd.builder:DamdBuilder",
    processor="manyturn.modeling.damd.processing_damd:DamdProcessor",
    responders={"dialog-response": "manyturn.modeling.damd.responder:DamdResponder"},
    description=(
        "DAMD (Zhang, Ou and Yu, 2020): three small GRU decoders write the belief, the action and the response in "
        "turn.\n\n"
        "It reads only the last exchange and its own previous belief, and can offer several different replies to "
        "one context."
    ),
    limits=LIMITS,
    example=[{"role": "user", "content": "I am looking for something cheap in the centre."}],
)
