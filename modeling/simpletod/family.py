"""The parts of the `simpletod` family, and what its card says."""

from manyturn.modeling.dialogs import LIMITS
from manyturn.modeling.inference.family import Family

FAMILY = Family(
    recipe="manyturn.modeling.simpletod.recipe:SimpleTodRecipe",
    corpus="manyturn.modeling.dialogs.corpus:DialogCorpus",
    builder="manyturn.modeling.simpletod.builder:SimpleTodBuilder",
    processor="manyturn.modeling.simpletod.processing_simpletod:SimpleTodProcessor",
    responders={"dialog-response": "manyturn.modeling.simpletod.responder:SimpleTodResponder"},
    loader="manyturn.modeling.simpletod.language_model:load_model",
    description=(
        "SimpleTOD (Hosseini-Asl et al., 2020): one causal language model tracks the state, acts and replies.\n\n"
        "At each turn it reads the dialogue so far and writes the belief. Given how many database rows match that "
        "belief, it then writes its action and a delexicalised response."
    ),
    limits=LIMITS,
    example=[{"role": "user", "content": "I am looking for something cheap in the centre."}],
)
