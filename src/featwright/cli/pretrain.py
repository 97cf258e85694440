"""`featwright pretrain`: train FETCH's policy or SMART's agent on a folder of tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

from featwright.atomic_write import check_output
from featwright.cli.console import tell
from featwright.cli.options import RUN, Scheduler, cluster, option
from featwright.errors import InputError, check_choice
from featwright.global_state import one_blas_thread

_WORK = "How much work"
_CURVE_ROWS, _BAR = 10, 30
_LOSSES = {"fetch": "Imitation loss (0 is blind choice)", "smart": "Error in predicted rewards"}


def pretrain(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of tables.")],
    output: Annotated[Path, option(None, "Where to save the policy.", "--output", "-o")] = Path(
        "policy.safetensors"
    ),
    manifest: Annotated[
        Path | None,
        option(None, "JSON naming each table's target; by default DIR/manifest.json or DIR.json."),
    ] = None,
    checkpoint: Annotated[
        Path | None,
        option(None, "Keep progress in this folder, and not in a temporary OUTPUT.checkpoint."),
    ] = None,
    lessons: Annotated[int, option(_WORK, "Tables drawn for lessons.")] = 100,
    steps: Annotated[int, option(_WORK, "Steps of learning from them.")] = 1000,
    epochs: Annotated[int, option(_WORK, "Epochs of PPO.")] = 30,
    tables: Annotated[int, option(_WORK, "Tables drawn for each epoch.")] = 3,
    workers: Annotated[int, option(_WORK, "Episodes on each of them.")] = 6,
    generated: Annotated[float, option(_WORK, "The share of tables that are generated.")] = 0.5,
    n_jobs: Annotated[int, option(RUN, "Threads; -1 is every core.", "--n-jobs", "-j")] = -1,
    scheduler: Scheduler = None,
    seed: Annotated[int, option(RUN, "The seed of every draw.")] = 0,
    strategy: Annotated[str, option(None, "Whose learner to train: fetch or smart.")] = "fetch",
    start: Annotated[
        str | None,
        option(None, "Train this FETCH policy further, or 'shipped'.", metavar="FILE"),
    ] = None,
) -> None:
    """Pre-train a policy for the fetch or smart strategy. Run it again to resume."""
    from featwright.papers.fetch.policy import policy_named
    from featwright.papers.pretraining.corpus import find_manifest, read_corpus
    from featwright.papers.pretraining.fetch import FetchPretrainer
    from featwright.papers.pretraining.smart import SmartPretrainer
    from featwright.papers.pretraining.trainer import PretrainingSettings

    check_choice("strategy", strategy, _LOSSES)
    if start and strategy != "fetch":
        raise InputError("--start is for --strategy fetch.")
    first = policy_named(start) if start else None
    settings = PretrainingSettings(lessons, steps, epochs, tables, workers, generated, seed)
    tables_read = (each for each in folder.glob("*") if each.suffix != ".safetensors")
    check_output(output, [*tables_read, manifest or Path(f"{folder}.json")])
    with cluster(scheduler), _progress() as show, one_blas_thread:
        corpus = read_corpus(folder, manifest or find_manifest(folder))
        kept_in = checkpoint or Path(f"{output}.checkpoint")
        given = corpus, settings, kept_in, show, n_jobs or None
        trainer = FetchPretrainer(*given, first) if strategy == "fetch" else SmartPretrainer(*given)
        if trainer.checkpoint.is_started:
            tell(f"Resuming from {kept_in}.")
        policy = trainer.run()
    policy.save(output)
    if checkpoint is None:
        trainer.checkpoint.remove()
    _print_curve(policy.curve, "step", "loss", _LOSSES[strategy])
    _print_curve(policy.curve, "epoch", "reward", "PPO's mean reward, as a share of the error")
    _print_tracking(policy.curve)
    print(f"Saved {output}. Use it with {strategy.title()}(policy={str(output)!r}).")


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int, str], None]]:
    """Show progress: a bar on a terminal, and in a log a line for each tenth of a phase."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), TextColumn("{task.fields[latest]}")
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task, logged = bar.add_task("Reading the tables", total=None, latest=""), set()

        def show(phase: str, done: int, total: int, latest: str) -> None:
            bar.update(task, description=phase, completed=done, total=total, latest=latest)
            if not console.is_terminal and (tenth := (phase, 10 * done // total)) not in logged:
                logged.add(tenth)
                tell(f"{phase}: {done} of {total}  {latest}".rstrip())

        yield show


def _print_tracking(curve: Sequence[Mapping[str, Any]]) -> None:
    if records := [record for record in curve if "tracked_reward" in record]:
        print("On tables kept out of training: the reward, and the cut in error on new rows")
    for record in records:
        reward, cut = record["tracked_reward"], record["tracked_cut"]
        print(f"  at epoch {record.get('epoch', 0):>6}  {reward:+.4f}  {cut:+.4f}")


def _print_curve(curve: Sequence[Mapping[str, Any]], clock: str, measure: str, title: str) -> None:
    records = [record for record in curve if clock in record]
    if not records:
        return
    span = -(-len(records) // _CURVE_ROWS)
    parts = [records[start : start + span] for start in range(0, len(records), span)]
    means = [fmean(record[measure] for record in part) for part in parts]
    print(title)
    for part, mean in zip(parts, means, strict=True):
        length = 1 + round((_BAR - 1) * (mean - min(means)) / (max(means) - min(means) or 1))
        print(f"  to {clock} {part[-1][clock]:>6}  {mean:+.4f}  {'█' * length}")
