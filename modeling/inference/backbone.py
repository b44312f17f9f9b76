"""A model built on any Hub encoder, tuned in full, through LoRA, or not at all."""

import re
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel, PreTrainedModel

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.checkpoint import HUB_OPTIONS, checkpoint_file
from manyturn.modeling.inference.configuration_backbone import BackboneConfig

_LAYER_NUMBER = re.compile(r"\.(\d+)\.")


class BackboneModel(PreTrainedModel):
    """A subclass adds its heads and calls `post_init`."""

    config: BackboneConfig
    base_model_prefix = "nlu"
    backbone_class: Any = AutoModel

    def __init__(self, config: BackboneConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        if backbone is None:
            backbone = self.backbone_class.from_config(self._backbone_config(config), attn_implementation="eager")
        self.backbone = backbone
        # Embeddings stay as they are, so that words which training never sees remain comparable with those it does.
        body = self.backbone.base_model.requires_grad_(False)
        tuned = {} if config.frozen else _top_layers(body, config.tuned_layers)
        if config.lora_rank:
            from peft import LoraConfig, inject_adapter_in_model

            linear = [name for name, module in tuned.items() if isinstance(module, torch.nn.Linear)]
            inject_adapter_in_model(
                LoraConfig(r=config.lora_rank, lora_alpha=2 * config.lora_rank, target_modules=linear), body
            )
        else:
            for module in tuned.values():
                module.requires_grad_(True)

    def post_init(self) -> None:
        super().post_init()
        if self.config.is_adapter:
            trained = {name for name, parameter in self.named_parameters() if parameter.requires_grad}
            self._keys_to_ignore_on_save = self.state_dict().keys() - trained

    def _init_weights(self, module: torch.nn.Module) -> None:
        """Heads keep the values that they were made with."""

    @classmethod
    def from_backbone(cls, config: BackboneConfig) -> Any:
        """A model with the pretrained encoder's weights and new heads."""
        # On short texts, plain attention trains faster than the fused kernels.
        backbone = cls.backbone_class.from_pretrained(
            config.backbone,
            config=cls._backbone_config(config),
            attn_implementation="eager",
            dtype=torch.float32,
            use_safetensors=True,
        )
        return cls(config, backbone)

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **options: Any) -> Any:
        hub = {key: options[key] for key in HUB_OPTIONS if options.get(key) is not None}
        config = options.get("config") or cls.config_class.from_pretrained(name, **hub)
        if not config.is_adapter:
            return super().from_pretrained(name, *args, **options)
        model = cls.from_backbone(config)
        if (weights := checkpoint_file(name, "model.safetensors", **hub)) is None:
            raise ManyturnError(f"{name} has no model.safetensors")
        missing, unexpected = model.load_state_dict(load_file(weights), strict=False)
        if strays := sorted({*missing, *unexpected} - set(model._keys_to_ignore_on_save)):
            raise ManyturnError(f"the weights in {name} do not fit {config.backbone}, starting with {strays[0]}")
        model.name_or_path = config.name_or_path = str(name)
        for layer in model._lora_layers():
            layer.merge()
        if options.get("dtype") not in (None, "auto"):
            model.backbone.to(getattr(torch, str(options["dtype"]).removeprefix("torch.")))
        return model.eval()

    def train(self, mode: bool = True) -> Any:
        """A loaded adapter is merged for speed, and must be taken out again to learn."""
        for layer in self._lora_layers() if mode else ():
            if layer.merged:
                layer.unmerge()
        return super().train(mode)

    def keep_frozen_in_bf16(self) -> None:
        """Spares autocast from converting the same weights at every step. Only an adapter never saves them."""
        for module in self.backbone.modules() if self.config.is_adapter else ():
            if isinstance(module, torch.nn.Linear) and not module.weight.requires_grad:
                module.to(torch.bfloat16)
        for layer in self._lora_layers():
            layer.cast_input_dtype_enabled = False

    def embed(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        """Each sentence's unit vector: the mean of its tokens."""
        hidden = self.backbone(input_ids, attention_mask=attention_mask).last_hidden_state
        return torch.nn.functional.normalize((hidden.float() * attention_mask[..., None]).sum(dim=1), dim=-1)

    @staticmethod
    def _backbone_config(config: BackboneConfig) -> Any:
        return AutoConfig.for_model(**(config.backbone_config or {}))

    def _lora_layers(self) -> list[Any]:
        return [module for module in self.backbone.modules() if hasattr(module, "lora_A")]


def _top_layers(encoder: PreTrainedModel, count: int | None) -> dict[str, torch.nn.Module]:
    """The modules, by name, of the last `count` layers, or of all."""
    numbered = [
        (int(match[1]), name, module)
        for name, module in encoder.named_modules()
        if (match := _LAYER_NUMBER.search(name))
    ]
    first = max(number for number, _, _ in numbered) + 1 - count if count else 0
    return {name: module for number, name, module in numbered if number >= first}
