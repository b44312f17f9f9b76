"""The parts of the `memn2n` family, and what its card says."""

from manyturn.modeling.inference.family import Family

FAMILY = Family(
    recipe="manyturn.modeling.memn2n.recipe:MemN2NRecipe",
    corpus="manyturn.modeling.memn2n.corpus:CandidateCorpus",
    builder="manyturn.modeling.memn2n.builder:MemN2NBuilder",
    processor="manyturn.modeling.memn2n.processing_memn2n:MemN2NProcessor",
    responders={"dialog-response": "manyturn.modeling.memn2n.responder:MemN2NResponder"},
    description=(
        "An end-to-end memory network (Bordes et al., 2017), which picks its reply from a list of candidates.\n\n"
        "With `mask` in its config it is a reimplementation of Mask-memN2N (Rajendran et al., 2018): a mask on the "
        "state, tuned by reinforcement, lets it settle on any one of several valid replies."
    ),
    limits=(
        "It chooses among the benchmark's candidate replies, which it reads from the dataset, and cannot tell apart "
        "names that it was not trained on. Search results reach it as `tool` messages, one fact a line."
    ),
    example=[{"role": "user", "content": "hello"}],
)
