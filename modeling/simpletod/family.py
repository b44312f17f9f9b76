"""The parts of the `simpletod` family, and what its card says."""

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
    limits=(
        "It knows only MultiWOZ's Cambridge domains, in English, and needs the MultiWOZ database to reply. Bookings "
        "are simulated: a reference, a taxi and its phone number are made up."
    ),
    example=[{"role": "user", "content": "I am looking for a cheap restaurant in the centre."}],
)
