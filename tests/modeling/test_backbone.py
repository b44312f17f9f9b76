import copy
import json
import shutil

import pytest
import torch
import transformers
from peft import PeftModel
from safetensors.torch import load_file, save_file
from transformers import AutoModel, Trainer, TrainingArguments

from manyturn import ManyturnError
from manyturn.modeling.inference import backbone
from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.inference.configuration_backbone import BackboneConfig

TUNINGS = {
    "full": {},
    "lora": {"lora_rank": 2},
    "lora-and-embeddings": {"lora_rank": 2, "tuned_layers": 1, "tuned_embeddings": True},
    "frozen": {"frozen": True},
}
IDS = torch.tensor([[2, 7, 8, 9, 3], [2, 10, 11, 12, 3]])
ROWS = [{"input_ids": ids, "labels": torch.tensor(float(number))} for number, ids in enumerate(IDS)]


class ToyConfig(BackboneConfig):
    model_type = "manyturn-toy-heads"


class ToyModel(BackboneModel):
    config: ToyConfig

    def __init__(self, config, backbone=None):
        super().__init__(config, backbone)
        self.head = torch.nn.Linear(self.backbone.config.hidden_size, 1)
        self.post_init()

    def forward(self, input_ids, labels=None):
        logits = self.head(self.embed(input_ids, torch.ones_like(input_ids)))[:, 0]
        return {"logits": logits} | ({} if labels is None else {"loss": (logits - labels).square().mean()})


def new_model(encoder, **settings):
    torch.manual_seed(0)
    return ToyModel.from_backbone(ToyConfig.for_backbone(str(encoder), dropout=0.0, **settings))


def tuned_model(encoder, **settings):
    model = new_model(encoder, **settings)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.add_(0.1 * torch.randn_like(parameter))
    return model.eval()


def outputs(model):
    with torch.no_grad():
        return model.eval()(IDS)["logits"].tolist()


def learning(model):
    return {name for name, parameter in model.named_parameters() if parameter.requires_grad}


def trainer(model, folder, **settings):
    defaults = {"max_steps": 4, "save_steps": 2, "learning_rate": 0.01, "use_cpu": True, "report_to": "none"}
    return Trainer(model, TrainingArguments(str(folder), **defaults | settings), train_dataset=ROWS, eval_dataset=ROWS)


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("half", [False, True])
def test_a_saved_model_answers_and_learns_as_before(tiny_encoder, tmp_path, tuning, half):
    model = tuned_model(tiny_encoder, **TUNINGS[tuning])
    model.save_pretrained(tmp_path, half=half)
    stored = {tensor.dtype for file in tmp_path.rglob("*.safetensors") for tensor in load_file(file).values()}
    assert stored == {torch.float16 if half else torch.float32}
    loaded = ToyModel.from_pretrained(tmp_path)
    assert {parameter.dtype for parameter in loaded.parameters()} == {torch.float32}
    assert outputs(loaded) == pytest.approx(outputs(model), abs=2e-3 if half else 1e-5)
    assert learning(loaded) == learning(model)


def test_peft_opens_the_adapter(tiny_encoder, tmp_path):
    model = tuned_model(tiny_encoder, lora_rank=2)
    model.save_pretrained(tmp_path)
    assert not (tmp_path / "adapter_config.json").exists()
    plain = AutoModel.from_pretrained(tiny_encoder)
    untuned = plain(IDS).last_hidden_state
    adapted = PeftModel.from_pretrained(plain, tmp_path, subfolder="adapter")(IDS).last_hidden_state
    assert adapted.allclose(model.backbone(IDS).last_hidden_state, atol=1e-5)
    assert not adapted.allclose(untuned, atol=1e-2)


def test_an_adapter_in_one_file_opens_and_is_saved_anew_in_pefts_format(tiny_encoder, tmp_path):
    model = tuned_model(tiny_encoder, lora_rank=2)
    model.config.save_pretrained(tmp_path)
    save_file({name: model.state_dict()[name] for name in learning(model)}, tmp_path / "model.safetensors")
    ToyModel.from_pretrained(tmp_path).save_pretrained(tmp_path)
    assert not (tmp_path / "model.safetensors").exists()
    assert outputs(ToyModel.from_pretrained(tmp_path)) == pytest.approx(outputs(model), abs=1e-5)


def test_a_loaded_adapter_is_merged_until_it_trains(tiny_encoder, tmp_path):
    model = tuned_model(tiny_encoder, lora_rank=2)
    model.save_pretrained(tmp_path)
    loaded, calls = copy.deepcopy(ToyModel.from_pretrained(tmp_path)), []
    for name, module in loaded.named_modules():
        if ".lora_" in name:
            module.register_forward_hook(lambda *_: calls.append(1))
    assert outputs(loaded) == pytest.approx(outputs(model), abs=1e-5)
    assert not calls
    assert outputs(loaded.train()) == pytest.approx(outputs(model), abs=1e-5)
    assert calls


@pytest.mark.parametrize("tuning", ["full", "lora", "frozen"])
def test_the_stock_trainer_continues_resumes_and_keeps_the_best(tiny_encoder, tmp_path, tuning):
    tuned_model(tiny_encoder, **TUNINGS[tuning]).save_pretrained(tmp_path / "start")
    whole, resumed, best = (ToyModel.from_pretrained(tmp_path / "start") for _ in range(3))
    trainer(whole, tmp_path / "whole").train()
    trainer(resumed, tmp_path / "resumed").train(resume_from_checkpoint=str(tmp_path / "whole/checkpoint-2"))
    assert outputs(resumed) == pytest.approx(outputs(whole), abs=1e-4)

    keep_best = {"eval_strategy": "steps", "eval_steps": 2, "load_best_model_at_end": True}
    keeping = trainer(best, tmp_path / "best", metric_for_best_model="earliness", **keep_best)
    keeping.compute_metrics = lambda _: {"earliness": -keeping.state.global_step}
    keeping.train()
    halfway = outputs(ToyModel.from_pretrained(tmp_path / "whole/checkpoint-2"))
    assert outputs(best) == pytest.approx(halfway, abs=1e-4)
    assert outputs(whole) != pytest.approx(halfway, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "complaint"), [("nobody/no-encoder", "hf download nobody/no-encoder"), ("/no/such/folder", "is gone")]
)
def test_a_missing_backbone_is_named(tiny_encoder, tmp_path, name, complaint):
    model = new_model(tiny_encoder, lora_rank=2)
    model.config.backbone = name
    model.save_pretrained(tmp_path)
    with pytest.raises(ManyturnError, match=f"is an adapter, and needs its backbone.*{complaint}"):
        ToyModel.from_pretrained(tmp_path, local_files_only=True)


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("kind", ["fp16", "t5"])
def test_other_encoders(tiny_encoder, tmp_path, kind, tuning):
    encoder = tmp_path / "encoder"
    if kind == "t5":
        config = transformers.T5Config(vocab_size=20, d_model=8, d_kv=4, d_ff=8, num_layers=2, num_heads=2)
        transformers.T5ForConditionalGeneration(config).save_pretrained(encoder)
    else:
        AutoModel.from_pretrained(tiny_encoder).half().save_pretrained(encoder)
    model = tuned_model(encoder, **TUNINGS[tuning])
    model.save_pretrained(tmp_path / "run")
    loaded = ToyModel.from_pretrained(tmp_path / "run")
    assert {parameter.dtype for parameter in loaded.parameters()} == {torch.float32}
    assert outputs(loaded) == pytest.approx(outputs(model), abs=1e-5)


@pytest.mark.parametrize(
    ("config", "complaint"), [("Gemma3Config", "several parts"), ("BartConfig", "encoder-decoder")]
)
def test_what_is_no_text_encoder_is_refused(tmp_path, config, complaint):
    getattr(transformers, config)().save_pretrained(tmp_path)
    with pytest.raises(ManyturnError, match=complaint):
        new_model(tmp_path)


def test_weights_of_another_shape_of_adapter_are_refused(tiny_encoder, tmp_path):
    new_model(tiny_encoder, lora_rank=2, tuned_layers=1).save_pretrained(tmp_path)
    settings = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(settings | {"tuned_embeddings": True}))
    with pytest.raises(ManyturnError, match="do not fit"):
        ToyModel.from_pretrained(tmp_path)
    shutil.rmtree(tmp_path / "adapter")
    with pytest.raises(ManyturnError, match="has no adapter/"):
        ToyModel.from_pretrained(tmp_path)


def test_a_gpu_gets_fused_attention(tiny_encoder, monkeypatch):
    assert new_model(tiny_encoder).backbone.config._attn_implementation == "eager" or torch.cuda.is_available()
    monkeypatch.setattr(backbone, "best_device", lambda: torch.device("cuda"))
    assert new_model(tiny_encoder).backbone.config._attn_implementation == "sdpa"
