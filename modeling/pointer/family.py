"""The parts of the `pointer` family, and what its card says."""

from manyturn.modeling.inference.family import Family

FAMILY = Family(
    recipe="manyturn.modeling.pointer.recipe:PointerRecipe",
    corpus="manyturn.modeling.babi.corpus:BabiCorpus",
    builder="manyturn.modeling.pointer.builder:PointerBuilder",
    processor="manyturn.modeling.pointer.processing_pointer:PointerProcessor",
    responders={"dialog-response": "manyturn.modeling.pointer.responder:PointerResponder"},
    description=(
        "A pointer model for dialogues with several valid replies.\n\n"
        "It learns reply templates from its training dialogues and fills their gaps by pointing at words in the "
        "conversation. Entity words are anonymous to it, so names that it has never seen work as well as any."
    ),
    limits=(
        "It can say only what its templates say, and understands only the wording of its training dialogues. A gap "
        "holds one word. It has no database: search results reach it as `tool` messages, one fact a line."
    ),
    example=[{"role": "user", "content": "hello"}],
)
