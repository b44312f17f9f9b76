"""Schema-Guided Dialogue: the builder, and the schemas that go with its splits."""

from manyturn.loaders.sgd.schemas import load_schema

__all__ = ["load_schema"]
