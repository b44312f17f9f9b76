"""Our heads on any Hub encoder, which is tuned in full, through LoRA, or not at all."""

import re
from pathlib import Path
from typing import Any, Self

import torch
from transformers import AutoModel, AutoModelForTextEncoding, PreTrainedConfig, PreTrainedModel

from manyturn.errors import ManyturnError
from manyturn.modeling.inference import backbone_files
from manyturn.modeling.inference.checkpoint import hub_options
from manyturn.modeling.inference.configuration_backbone import BackboneConfig
from manyturn.modeling.inference.fast_products import use_fast_products
from manyturn.modeling.inference.hardware import best_device, one_device

_LAYER_NUMBER = re.compile(r"\.(\d+)\.")
# The others, `revision` and `subfolder`, are true of the adapter's repository alone.
_BACKBONE_HUB_OPTIONS = ("token", "cache_dir", "local_files_only")


class BackboneModel(PreTrainedModel):
    """An encoder, `self.backbone`, to which a subclass adds its heads before it calls `post_init`.

    Make a new model with `from_backbone`, and open a saved one with `from_pretrained`. Either can be trained.

    Args:
        config: Says which encoder, and what of it learns.
        backbone: The encoder with its weights. By default it is built with random ones.
    """

    config: BackboneConfig
    base_model_prefix = "manyturn"  # no attribute has this name, so a checkpoint's keys are taken as they stand
    backbone_class: Any = AutoModel
    # On a CPU and short texts, plain attention trains faster than the fused kernels. A GPU always gets those.
    cpu_attention: str | None = "eager"

    def __init__(self, config: BackboneConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        if backbone is None:
            encoder = config.encoder_config()
            backbone = self._encoder_class(config, encoder).from_config(
                encoder, attn_implementation=self._attention(), dtype=torch.get_default_dtype()
            )
        self.backbone = backbone
        if config.lora_rank:
            self._add_lora()
        self._choose_what_learns()
        self.register_load_state_dict_pre_hook(_before_loading)

    def post_init(self) -> None:
        """As `PreTrainedModel.post_init`. An adapter also leaves its frozen encoder out of what it saves."""
        super().post_init()
        use_fast_products(self)
        if self.config.is_adapter:
            learning = {name for name, parameter in self.named_parameters() if parameter.requires_grad}
            self._keys_to_ignore_on_save = {
                name for name in self.state_dict() if name.startswith("backbone.") and name not in learning
            }

    def _init_weights(self, module: torch.nn.Module) -> None:
        """Heads keep the values that they were made with."""

    @classmethod
    def from_backbone(cls, config: BackboneConfig, **hub: Any) -> Self:
        """A model with the pretrained encoder's weights, in fp32, and new heads.

        Args:
            config: Usually from `BackboneConfig.for_backbone`.
            **hub: `token`, `cache_dir` or `local_files_only`, for the encoder's download.
        """
        encoder = config.encoder_config()
        try:
            backbone = cls._encoder_class(config, encoder).from_pretrained(
                config.backbone,
                config=encoder,
                attn_implementation=cls._attention(),
                dtype=torch.float32,
                use_safetensors=True,
                **hub,
            )
        except OSError as error:
            raise _missing_backbone(config.backbone) from error
        return cls(config, backbone)

    @classmethod
    def from_pretrained(cls, name: str | Path, *args: Any, **options: Any) -> Self:
        """Open a checkpoint. An adapter comes merged into its encoder, until `train()` takes it out again.

        Args:
            name: A folder or a Hub id.
            *args: Passed to `PreTrainedModel.from_pretrained`.
            **options: As for `PreTrainedModel.from_pretrained`. An adapter is placed on one device.
        """
        hub = hub_options(options)
        attention = options.pop("attn_implementation", None)
        config = options.get("config") or cls.config_class.from_pretrained(name, **hub)
        if config.is_adapter:
            model = cls._from_adapter(name, config, hub)
            if options.get("dtype") not in (None, "auto"):
                model.backbone.to(getattr(torch, str(options["dtype"]).removeprefix("torch.")))
            if options.get("device_map") is not None:
                model.to(one_device(options["device_map"]))
        else:
            model = super().from_pretrained(name, *args, **options)
            model._choose_what_learns()  # loading makes every parameter trainable
        if attention:
            model.backbone.set_attn_implementation(attention)
        return model

    def save_pretrained(
        self,
        save_directory: str | Path,
        is_main_process: bool = True,
        state_dict: backbone_files.Weights | None = None,
        push_to_hub: bool = False,
        half: bool = False,
        eight_bits: bool = False,
        **options: Any,
    ) -> None:
        """Save the model. `backbone_files` describes what an adapter's folder holds.

        Args:
            save_directory: The folder.
            is_main_process: Whether this process is the one that writes.
            state_dict: The tensors to save, in place of the model's own.
            push_to_hub: Whether to upload the model as well, to `repo_id`.
            half: Whether to store the weights in fp16, at half the size. They are loaded back as fp32.
            eight_bits: Whether an adapter stores its large matrices in eight bits, in one file that peft cannot read.
            **options: As for `PreTrainedModel.save_pretrained`.
        """
        pretrained = self._keys_to_ignore_on_save or ()
        weights = {name: one for name, one in (state_dict or self.state_dict()).items() if name not in pretrained}
        if half:
            weights = backbone_files.in_half_precision(weights)
        if eight_bits and self.config.is_adapter:
            weights = backbone_files.in_eight_bits(weights)
        if eight_bits or not self.config.lora_rank:
            super().save_pretrained(save_directory, is_main_process, weights, push_to_hub, **options)
            return
        folder = Path(save_directory)
        heads = {name: tensor for name, tensor in weights.items() if not backbone_files.is_lora(name)}
        super().save_pretrained(folder, is_main_process, heads, variant=backbone_files.HEADS_VARIANT)
        if is_main_process:
            backbone_files.write_lora(folder, weights, self._lora_config(), self._encoder_path())
            if push_to_hub:
                self.push_to_hub(options.pop("repo_id", folder.name), **options)

    def train(self, mode: bool = True) -> Self:
        """As in torch. A loaded adapter is taken out of the encoder again, so that it can learn."""
        if mode:
            self._unmerge()
        return super().train(mode)

    def keep_frozen_in_bf16(self) -> None:
        """Spare autocast from converting the same weights at every step. Only an adapter, which never saves them."""
        if not self.config.is_adapter:
            return
        self._unmerge()
        for module in self.backbone.modules():
            if isinstance(module, torch.nn.Linear) and not module.weight.requires_grad:
                module.to(torch.bfloat16)
        for layer in self._lora_layers():
            layer.cast_input_dtype_enabled = False

    def embed(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        """Each text's unit vector, the mean of its tokens.

        Args:
            input_ids: [batch, tokens]
            attention_mask: [batch, tokens]

        Returns:
            [batch, hidden size]
        """
        hidden = self.backbone(input_ids, attention_mask=attention_mask).last_hidden_state
        return torch.nn.functional.normalize((hidden.float() * attention_mask[..., None]).sum(dim=1), dim=-1)

    @classmethod
    def _from_adapter(cls, name: str | Path, config: BackboneConfig, hub: dict[str, Any]) -> Self:
        weights = backbone_files.read_trained(name, config.lora_rank > 0, **hub)
        try:
            model = cls.from_backbone(config, **{key: hub[key] for key in _BACKBONE_HUB_OPTIONS if key in hub})
        except ManyturnError as error:
            raise ManyturnError(f"{name} is an adapter, and needs its backbone; {error}") from None
        missing, unexpected = model.load_state_dict(weights, strict=False)
        if strays := sorted({*missing, *unexpected} - set(model._keys_to_ignore_on_save)):
            raise ManyturnError(f"the weights in {name} do not fit {config.backbone}, starting with {strays[0]}")
        model.name_or_path = config.name_or_path = str(name)
        model._merge()
        return model.eval()

    @classmethod
    def _encoder_class(cls, config: BackboneConfig, encoder: PreTrainedConfig) -> Any:
        """The class that builds this encoder. Of a model like T5, that is the encoding half alone."""
        advice = "the backbone must be a text encoder such as BERT"
        if encoder.sub_configs.keys() & {"text_config", "vision_config", "audio_config"}:
            raise ManyturnError(f"{config.backbone} is a model of several parts ({encoder.model_type}); {advice}")
        if encoder.model_type in ("t5", "mt5", "umt5") and cls.backbone_class is AutoModel:
            return AutoModelForTextEncoding
        if encoder.is_encoder_decoder:
            raise ManyturnError(f"{config.backbone} is an encoder-decoder ({encoder.model_type}); {advice}")
        return cls.backbone_class

    @classmethod
    def _attention(cls) -> str | None:
        """`None` is the library's choice: fused attention, where the encoder has it."""
        return cls.cpu_attention if best_device().type == "cpu" else None

    def _encoder_path(self) -> str:
        """What the names of the bare encoder's parameters begin with."""
        has_own_head = self.backbone.base_model is not self.backbone
        return f"backbone.{self.backbone.base_model_prefix}." if has_own_head else "backbone."

    def _tuned_modules(self) -> dict[str, torch.nn.Module]:
        """The modules of the layers that learn, by their names in the bare encoder."""
        if self.config.frozen:
            return {}
        modules = dict(self.backbone.base_model.named_modules())
        layer_of = {name: int(match[1]) for name in modules if (match := _LAYER_NUMBER.search(name))}
        if not layer_of:
            raise ManyturnError(f"{self.config.backbone} has no numbered layers to tune")
        layers = max(layer_of.values()) + 1
        first = layers - (self.config.tuned_layers or layers)
        return {name: modules[name] for name, layer in layer_of.items() if layer >= first}

    def _add_lora(self) -> None:
        from peft import inject_adapter_in_model

        self._lora_targets = [name for name, one in self._tuned_modules().items() if isinstance(one, torch.nn.Linear)]
        if not self._lora_targets:
            raise ManyturnError(f"{self.config.backbone} has no linear layers to tune through LoRA; set lora_rank=0")
        inject_adapter_in_model(self._lora_config(), self.backbone.base_model)

    def _lora_config(self) -> Any:
        from peft import LoraConfig

        return LoraConfig(
            base_model_name_or_path=self.config.backbone,
            r=self.config.lora_rank,
            lora_alpha=2 * self.config.lora_rank,
            target_modules=self._lora_targets,
        )

    def _choose_what_learns(self) -> None:
        encoder = self.backbone.base_model
        for name, parameter in encoder.named_parameters():
            parameter.requires_grad_(backbone_files.is_lora(name))
        if not self.config.lora_rank:
            for module in self._tuned_modules().values():
                module.requires_grad_(True)
        if self.config.tuned_embeddings:
            encoder.get_input_embeddings().requires_grad_(True)

    def _lora_layers(self) -> list[Any]:
        if not self.config.lora_rank:
            return []
        return [self.backbone.base_model.get_submodule(name) for name in self._lora_targets]

    def _merge(self) -> None:
        for layer in self._lora_layers():
            layer.merge()
            layer.forward = layer.get_base_layer().forward  # skips peft's checks, which cost more than a small product

    def _unmerge(self) -> None:
        for layer in self._lora_layers():
            if layer.merged:
                layer.unmerge()
                del layer.forward


def _before_loading(model: BackboneModel, weights: backbone_files.Weights, prefix: str, *_: object) -> None:
    """Let `load_state_dict`, and so the `Trainer`, take peft's names, and replace an adapter that was merged."""
    backbone_files.rename_lora(weights, prefix + model._encoder_path())
    model._unmerge()


def _missing_backbone(name: str) -> ManyturnError:
    if Path(name).is_dir():
        return ManyturnError(f"the folder {name} has no weights in safetensors format")
    if Path(name).is_absolute():
        return ManyturnError(f'the folder {name} is gone; if it has moved, correct "backbone" in config.json')
    return ManyturnError(
        f"{name} is not on this machine, and the Hub is out of reach or has no safetensors weights for it; "
        f"when online, fetch it with `hf download {name}`"
    )
