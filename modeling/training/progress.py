"""What a person sees of a training: a bar, a line for each evaluation, and a summary."""

import sys
import time
from typing import Any

from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

_SECONDS_BETWEEN_REDRAWS_IN_A_LOG = 30


class Progress(TrainerCallback):
    """Writes to standard error, and only in the first process. `disable_tqdm` hides the bar."""

    def __init__(self) -> None:
        self.bar: tqdm | None = None
        self.started = 0.0

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        """Open the bar, at the step that the run resumes from."""
        self.started = time.perf_counter()
        self.bar = tqdm(
            desc="Training",
            total=state.max_steps,
            initial=state.global_step,
            unit="step",
            dynamic_ncols=True,
            mininterval=0.1 if sys.stderr.isatty() else _SECONDS_BETWEEN_REDRAWS_IN_A_LOG,
            maxinterval=2 * _SECONDS_BETWEEN_REDRAWS_IN_A_LOG,
            disable=args.disable_tqdm or not state.is_world_process_zero,
        )

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        """Move the bar on."""
        if self.bar is not None:
            self.bar.update()

    def on_log(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any) -> None:
        """Show the latest loss beside the bar."""
        if self.bar is not None and "loss" in given["logs"]:
            self.bar.set_postfix(loss=f"{given['logs']['loss']:.4g}", refresh=False)

    def on_evaluate(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any) -> None:
        """Write a line with the figure that chooses the best checkpoint."""
        name = metric_name(args)
        if self.bar is not None and state.is_world_process_zero and name in given["metrics"]:
            tqdm.write(f"Step {state.global_step}: {name} {given['metrics'][name]:.4g}", file=sys.stderr)

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        """Close the bar, and sum the training up."""
        self.close()
        if state.is_world_process_zero:
            print(_summary(args, state, time.perf_counter() - self.started), file=sys.stderr)

    def close(self) -> None:
        """End the bar's line, so that what follows, such as an error, has a line of its own."""
        if self.bar is not None:
            self.bar.close()
            self.bar = None


def metric_name(arguments: TrainingArguments) -> str:
    """The key, in the `Trainer`'s log, of the figure that says which checkpoint is best."""
    return "eval_" + (arguments.metric_for_best_model or "loss").removeprefix("eval_")


def _summary(arguments: TrainingArguments, state: TrainerState, seconds: float) -> str:
    duration = tqdm.format_interval(seconds)
    if state.global_step < state.max_steps:
        sentences = [f"Stopped early, after {state.global_step:,} of {state.max_steps:,} steps and {duration}."]
    else:
        sentences = [f"Trained {state.global_step:,} steps in {duration}."]
    if losses := [entry["loss"] for entry in state.log_history if "loss" in entry]:
        sentences.append(f"The loss went from {losses[0]:.4g} to {losses[-1]:.4g}.")
    if arguments.load_best_model_at_end and state.best_global_step:
        best = f"{metric_name(arguments)} {state.best_metric:.4g}"
        sentences.append(f"Keeping step {state.best_global_step:,}, the best, with {best}.")
    return " ".join(sentences)
