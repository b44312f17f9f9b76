"""The parts of the `dialogbert` family, and what its card says."""

from manyturn.modeling.inference.family import Family

FAMILY = Family(
    recipe="manyturn.modeling.dialogbert.recipe:DialogBertRecipe",
    corpus="manyturn.modeling.chats.corpus:ChatCorpus",
    builder="manyturn.modeling.dialogbert.builder:DialogBertBuilder",
    processor="manyturn.modeling.dialogbert.processing_dialogbert:DialogBertProcessor",
    responders={"dialog-response": "manyturn.modeling.dialogbert.responder:DialogBertResponder"},
    description=(
        "DialogBERT (Gu, Yoo and Ha, 2021): a hierarchical encoder-decoder for open-domain replies.\n\n"
        "One BERT turns each utterance into a vector, a second reads those vectors, and a decoder writes the reply."
    ),
    limits=(
        "It is a research baseline that makes small talk in the style of its training data. It knows no facts, its "
        "replies are often incoherent, and nothing filters them. It reads only the start of a long utterance."
    ),
    example=[{"role": "user", "content": "How was your weekend?"}],
)
