"""What every registered family must do. A new family needs only its entry in `tiny_recipes`."""

import copy
import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import tiny_recipes
from transformers import Trainer, TrainingArguments, pipeline

from manyturn import ManyturnError, registry
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train
from manyturn.modeling.training.trainer import DialogTrainer, make_trainer, training_arguments

SENTENCES = ["hello", "a cheap table for two please", "is there a train on friday", "thanks , that is all"]


@pytest.fixture(scope="module")
def recipes(tmp_path_factory, town, tiny_encoder):
    return tiny_recipes(tmp_path_factory.mktemp("recipes"), town, tiny_encoder)


@pytest.fixture(scope="module", params=registry.FAMILIES)
def trained(request, recipes, tmp_path_factory):
    """The settings, folder and results of a run that evaluated as it trained."""
    settings, folder = recipes[request.param], tmp_path_factory.mktemp(request.param)
    steering = {"eval_steps": 0.5, "load_best_model_at_end": True}
    return settings, folder, train(make_recipe(settings | steering), folder)


@pytest.fixture
def builder(trained, in_town):
    return make_builder(make_recipe(trained[0]))


def arguments(folder, **settings):
    return TrainingArguments(folder, remove_unused_columns=False, report_to="none", use_cpu=True, **settings)


def special_tokens(config):
    return [getattr(config, f"{name}_token_id", None) for name in ("pad", "bos", "eos")]


def test_the_best_evaluation_is_the_model_that_is_saved(trained):
    settings, folder, results = trained
    builder = make_builder(make_recipe(settings | {"eval_strategy": "steps"}))
    corpus, record = builder.corpus, results["validation"]
    assert record["metric"] == corpus.main_metric()
    assert len(record["history"]) == 2
    best = min if record["metric"] in corpus.lower_is_better else max
    assert record["step"] == best(record["history"], key=record["history"].get)

    training, validation = corpus.load_training()
    predictions = load_checkpoint(folder).responder().predict(validation.rows, **corpus.prediction_options())
    assert corpus.score(predictions, validation.rows)[record["metric"]] == pytest.approx(record["best"], rel=1e-4)
    for others in (training, corpus.load_split("test")):
        assert set(map(corpus.row_key, validation.rows)).isdisjoint(map(corpus.row_key, others.rows))


def test_the_stock_trainer_trains_evaluates_and_predicts_plain_rows(trained, builder, tmp_path):
    rows = builder.corpus.load_training()[0].rows[:3]
    model, processor = load_checkpoint(trained[1]).model, Processor.from_pretrained(trained[1])

    def compute_metrics(output):
        logits = output.predictions[0] if isinstance(output.predictions, tuple) else output.predictions
        labels = output.label_ids[0] if isinstance(output.label_ids, tuple) else output.label_ids
        assert len(logits) == len(labels) == len(rows)
        return {"finite": float(np.isfinite(logits).mean())}

    settings = arguments(tmp_path, max_steps=1, per_device_eval_batch_size=2)
    trainer = Trainer(model, settings, processor, rows, rows, processor, compute_metrics=compute_metrics)
    assert math.isfinite(trainer.train().training_loss)
    scores = trainer.evaluate()
    assert math.isfinite(scores["eval_loss"])
    assert scores["eval_finite"] == trainer.predict(rows).metrics["test_finite"] == 1

    saved = tmp_path / "checkpoint-1"
    assert type(load_checkpoint(saved).model) is type(model)
    assert Processor.from_pretrained(saved).tokenizer.get_vocab() == processor.tokenizer.get_vocab()


def test_the_stock_trainer_loses_nothing_of_a_last_smaller_batch(trained, builder, tmp_path):
    rows = builder.corpus.load_training()[0].rows[:3]
    model, processor = load_checkpoint(trained[1]).model, Processor.from_pretrained(trained[1])

    def labels_by_row(batch_size):
        settings = arguments(tmp_path, per_device_eval_batch_size=batch_size)
        labels = Trainer(model, settings, processor).predict(rows).label_ids
        first = labels[0] if isinstance(labels, tuple) else labels
        return [row[row >= 0].tolist() for row in first]

    alone = labels_by_row(1)
    assert len(alone) == len(rows)
    assert labels_by_row(2) == labels_by_row(8) == alone


def test_a_mistyped_figure_is_refused_before_any_step(trained, tmp_path):
    builder = make_builder(make_recipe(trained[0] | {"metric_for_best_model": "acuracy"}))
    training, validation = builder.corpus.load_training()
    settings = training_arguments(builder.recipe, tmp_path)
    with pytest.raises(ManyturnError, match="metric_for_best_model: unknown figure 'acuracy'"):
        make_trainer(builder, load_checkpoint(trained[1]), training.rows, settings, validation.first(2))


def test_our_trainer_decodes_rows_and_takes_a_metrics_whole_result(trained, builder, tmp_path):
    corpus = builder.corpus
    rows = corpus.load_split("test").first(trained[0].get("eval_limit")).rows
    trainer = DialogTrainer(
        load_checkpoint(trained[1]).model,
        arguments(tmp_path),
        processing_class=Processor.from_pretrained(trained[1]),
        prediction_options=corpus.prediction_options(),
        compute_metrics=lambda output: corpus.score(output.predictions, output.label_ids),
    )
    output, name = trainer.predict(rows), corpus.main_metric()
    assert len(output.predictions) == len(rows)
    assert output.metrics[f"test_{name}"] == pytest.approx(trained[2]["scores"]["test"][name], rel=1e-4)
    trainer.log_metrics("test", output.metrics)
    assert json.dumps(output.metrics)


def test_init_from_starts_with_the_checkpoints_weights_and_trains_them(trained, builder, tmp_path):
    rows = builder.corpus.load_training()[0].rows
    trainable = {name for name, one in builder.build(rows).model.named_parameters() if one.requires_grad}
    builder = make_builder(make_recipe(trained[0] | {"init_from": str(trained[1]), "seed": 0}))
    checkpoint, saved = builder.start(rows), load_checkpoint(trained[1]).model.state_dict()
    assert {name for name, one in checkpoint.model.named_parameters() if one.requires_grad} == trainable
    assert all(one.equal(saved[name]) for name, one in checkpoint.model.state_dict().items())

    make_trainer(builder, checkpoint, rows, training_arguments(builder.recipe, tmp_path)).train()
    builder.save(checkpoint, tmp_path)
    assert any(not one.equal(saved[name]) for name, one in load_checkpoint(tmp_path).model.state_dict().items())


def test_training_data_can_go_to_a_spawned_worker(trained, builder):
    rows = builder.corpus.load_training()[0].rows[:8]
    data = builder.encode(builder.start(rows), rows)
    copied = pickle.loads(pickle.dumps(data))
    ours, theirs = (one.collate([one.examples[0], one.examples[1]]) for one in (data, copied))
    torch.testing.assert_close(theirs, ours)
    processor = Processor.from_pretrained(trained[1])
    assert type(pickle.loads(pickle.dumps(processor))) is type(processor)


def test_threads_get_the_serial_answers(trained, builder):
    for name in builder.family.responders:
        model = pipeline(name, model=str(trained[1]))
        is_text = isinstance(builder.family.example, str)
        inputs = [text if is_text else [{"role": "user", "content": text}] for text in SENTENCES]
        serial = [model(copy.deepcopy(one)) for one in inputs]
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(model, inputs * 2)) == serial * 2


@pytest.mark.parametrize("family", [*registry.FAMILIES, "nlu with LoRA", "simpletod with LoRA"])
def test_the_weights_of_the_best_step_come_back(family, recipes, tmp_path):
    """Tiny models often tie, so here the scores are made to fall."""
    settings = recipes[family.split()[0]]
    if family == "simpletod with LoRA":
        train(make_recipe(settings | {"max_steps": 1, "eval_splits": []}), tmp_path / "base")
        settings = settings | {"backbone": str(tmp_path / "base")}
    steering = {"max_steps": 2, "eval_steps": 1, "load_best_model_at_end": True, "greater_is_better": True}
    builder = make_builder(make_recipe(settings | steering | ({"lora_rank": 2} if "LoRA" in family else {})))
    training, validation = builder.corpus.load_training()
    checkpoint, seen = builder.start(training.rows), []
    before = special_tokens(checkpoint.model.config)

    def falling(_):
        seen.append(copy.deepcopy(checkpoint.model.state_dict()))
        return {builder.corpus.main_metric(): -len(seen)}

    settings = training_arguments(builder.recipe, tmp_path / "work")
    trainer = make_trainer(builder, checkpoint, training.rows, settings, validation.first(1))
    trainer.compute_metrics = falling
    trainer.train()
    assert special_tokens(checkpoint.model.config) == before
    assert any(not one.equal(seen[1][name]) for name, one in seen[0].items())
    torch.testing.assert_close(checkpoint.model.state_dict(), seen[0], rtol=0, atol=0)
