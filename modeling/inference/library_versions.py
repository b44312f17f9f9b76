"""What differs between the supported releases of the libraries."""

import inspect

from transformers import GenerationMixin

_GENERATION_INPUTS = inspect.signature(GenerationMixin.prepare_inputs_for_generation).parameters

# The name under which a model takes and returns its keys and values. A wrong one is ignored without an error.
CACHE_KEYWORD = "cache" if "cache" in _GENERATION_INPUTS else "past_key_values"
