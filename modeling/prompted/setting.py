"""The settings of a prompted evaluation."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from datasets import Dataset
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator, model_validator

from manyturn.errors import ManyturnError
from manyturn.files import parse_json
from manyturn.loaders.splits import load_split
from manyturn.modeling.inference.settings import Settings

KEY_VARIABLE = "OPENAI_API_KEY"
_FOR_ENDPOINTS = frozenset({"key_variable", "retries", "timeout", "structured", "request"})

Structured = Literal["auto", "exact"] | bool


class Asking(Settings):
    """How a chat model is asked."""

    template: Path | None = None
    """A text file with your own instruction."""
    max_new_tokens: PositiveInt | None = None
    """The longest reply: by default 200 for a Hub model, and 1,024 for an endpoint."""
    endpoint: str | None = None
    """The address of an OpenAI-compatible server that has the model."""
    key_variable: str = KEY_VARIABLE
    """The environment variable that holds the server's key."""
    concurrency: int | None = Field(None, ge=1, le=1000)
    """How many calls may be under way: by default 16 to an endpoint, and 1 to a function."""
    retries: NonNegativeInt = 6
    """How many more times a call is tried after a rate limit, a server's error or a lost connection."""
    timeout: PositiveFloat = 600
    """How many seconds one try may take."""
    cache: bool | Path = Field(True, union_mode="left_to_right")
    """The folder in which replies are kept, or false. An endpoint's are kept by default, and a function's are not."""
    request: dict[str, Any] = {}
    """More fields for each request, as JSON. A null leaves one of ours out."""

    @field_validator("request", mode="before")
    @classmethod
    def _read_request(cls, value: object) -> object:
        try:
            return parse_json(value if isinstance(value, str) else json.dumps(value), "request")
        except TypeError as error:
            raise ManyturnError(f"request: {error}") from None

    @model_validator(mode="after")
    def _check_asking(self) -> Self:
        if self.endpoint is None and (idle := self.model_fields_set & _FOR_ENDPOINTS):
            raise ManyturnError(f"{min(idle)} applies only with an endpoint")
        if ours := self.request.keys() & {"model", "messages", "stream", "tools"}:
            raise ManyturnError(f"request cannot set {min(ours)}")
        return self

    def cache_folder(self, default: Path | None) -> Path | None:
        """The folder that `cache` names, else `default`, or None if nothing is to be kept."""
        if isinstance(self.cache, Path):
            return self.cache.expanduser()
        return default if self.cache else None


class Setting(Asking):
    """Which rows a chat model is asked about, and how."""

    dataset: Literal["permuted_babi", "dialog_babi", "nlupp", "multiwoz", "sgd"]
    """The benchmark."""
    task: Literal["state", "end_to_end"] | None = None
    """For `multiwoz`: the state alone, which is the default, or also the system's response."""
    config: str | None = None
    """The benchmark's configuration, such as its version or task."""
    split: str = "test"
    """The split to score."""
    limit: PositiveInt | None = None
    """Score only this many rows."""
    shots: NonNegativeInt = 0
    """How many examples from the training split each prompt shows."""
    seed: int = 0
    """Seeds the choice of those examples, and `train_sample`."""
    train_sample: int | float | str | None = None
    """Keep only this many of the training dialogues, or this share of them."""
    leave_out: str | None = None
    """A domain that no training or validation dialogue has, and that every test dialogue has."""
    response_template: Path | None = None
    """A text file with your own instruction for the response, in the task `end_to_end`."""
    bf16_eval: Literal["auto"] | bool = False
    """Run a Hub model in bfloat16. `auto` does so where the hardware has it."""
    data_dir: str | None = None
    """A folder that holds the benchmark's files, in place of a download."""
    db_dir: str | None = None
    """A folder that holds MultiWOZ's databases."""
    regime: str | None = None
    """How much of NLU++ is for training: `low`, `mid` or `large`."""
    fold: NonNegativeInt | None = None
    """Which of that regime's folds to use."""
    structured: Structured = "auto"
    """Ask a server for JSON. `auto` does so unless it refuses, and `exact` also fixes the slots and their order."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.task and self.dataset != "multiwoz" and (self.dataset, self.task) != ("sgd", "state"):
            raise ManyturnError(f"{self.dataset} has no task {self.task}")
        if (self.train_sample is not None or self.leave_out) and self.dataset not in ("multiwoz", "sgd"):
            raise ManyturnError("train_sample and leave_out apply only to multiwoz and sgd")
        if self.response_template and self.task != "end_to_end":
            raise ManyturnError("response_template applies only with task=end_to_end")
        return self

    def load(self, split: str) -> Dataset:
        """One split of the benchmark."""
        options = self.model_dump(include={"data_dir", "db_dir", "regime", "fold", "leave_out"}, exclude_none=True)
        if self.train_sample is not None and split == "train":
            options |= {"train_sample": self.train_sample, "sample_seed": self.seed}
        return load_split(self.dataset, self.config, split, **options)

    def describe(self) -> str:
        """What the scores say of the examples that the prompts showed."""
        chosen = self.model_dump(include={"shots", "seed", "train_sample", "leave_out"}, exclude_none=True)
        return "|".join(["prompted", *(f"{name}:{value}" for name, value in chosen.items())])


def refuse_keys(settings: Mapping[str, object]) -> None:
    """Refuse `settings` that hold a key, before any other complaint can repeat it."""
    if settings.keys() & {"key", "api_key"}:
        raise ManyturnError(f"a key is read only from the environment; put it in {KEY_VARIABLE}")
