"""A model family as another package would write it: the words of an utterance choose its reply."""

import torch
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel

from manyturn.modeling import Builder, Checkpoint, Family, Processor, Responder
from manyturn.modeling.babi import corpus, lines, tokenization


class ToyConfig(PreTrainedConfig):
    model_type = "toy"
    family: str = "toy"
    vocab_size: int = 2
    replies: list[str] | None = None


class ToyModel(PreTrainedModel):
    config: ToyConfig

    def __init__(self, config):
        super().__init__(config)
        self.votes = torch.nn.Embedding(config.vocab_size, len(config.replies), padding_idx=0)
        self.post_init()

    def forward(self, input_ids, labels=None):
        logits = self.votes(input_ids).sum(dim=1)
        return {"logits": logits, "loss": None if labels is None else torch.nn.functional.cross_entropy(logits, labels)}


class ToyProcessor(Processor):
    def __call__(self, rows):
        ids = self.tokenizer([text for row in rows for text in row["user"]], padding=True, return_tensors="pt")
        labels = [self.config.replies.index(valid[0]) for row in rows for valid in row["answers"]]
        return {"input_ids": ids.input_ids, "labels": torch.tensor(labels)}


class ToyBuilder(Builder):
    def build(self, rows):
        tokenizer = tokenization.word_tokenizer(sorted(set(" ".join(" ".join(row["user"]) for row in rows).split())))
        replies = sorted({valid[0] for row in rows for valid in row["answers"]})
        return Checkpoint(ToyModel(ToyConfig(vocab_size=len(tokenizer), replies=replies)), tokenizer)


class ToyResponder(Responder):
    def predict(self, rows):
        ids = [self.tokenizer(row["user"], padding=True, return_tensors="pt").input_ids for row in rows]
        return [[self.model.config.replies[best] for best in self.model(one)["logits"].argmax(-1)] for one in ids]

    def answer(self, inputs):
        return [{"response": replies[-1]} for replies in self.predict(map(lines.conversation_row, inputs))]


AutoConfig.register("toy", ToyConfig)
AutoModel.register(ToyConfig, ToyModel)
FAMILY = Family(corpus=corpus.BabiCorpus, builder=ToyBuilder, processor=ToyProcessor,
    responders={"dialog-response": ToyResponder}, description="Counts votes.", limits="It has no memory.",
    example=[{"role": "user", "content": "hello"}])  # fmt: skip
