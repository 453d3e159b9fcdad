"""A training run as a folder: its data, config, checkpoints, pictures and exported model."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import tomli_w

from nightfuse.core.errors import NightfuseError, concerning
from nightfuse.core.files import RUN_LOCK, check_outputs, exclusive, write_text
from nightfuse.core.progress import SILENT, Progress
from nightfuse.methods.catalogue import shipped_file
from nightfuse.people.spotter import SHIPPED
from nightfuse.training import plots
from nightfuse.training.checkpoint import Checkpoint, Record, load_checkpoint, save_checkpoint
from nightfuse.training.compress import factorised
from nightfuse.training.config import CONFIG_FORMAT, FREE_KEYS, Section, TrainConfig
from nightfuse.training.data import Sample, to_batch
from nightfuse.training.devices import Worker, join_workers
from nightfuse.training.graph import write_graph
from nightfuse.training.loading import load_data
from nightfuse.training.loop import Trainer
from nightfuse.training.own.code import names_code
from nightfuse.training.recipes import make_config, next_stage, read_config_file

CONFIG, CHECKPOINT, WEIGHTS, MODEL = (
    "config.toml",
    "checkpoint.safetensors",
    "model.safetensors",
    "model.onnx",
)
LOSS_PLOT, SAMPLES = "loss.png", "samples.png"
OUTPUTS = MODEL, WEIGHTS, LOSS_PLOT, SAMPLES, CHECKPOINT
NEXT_STAGE = "then"
CALIBRATION_PATCHES = 128


def train(
    config: TrainConfig,
    folders: Sequence[Path],
    run: Path,
    *,
    validation: Path | None = None,
    config_file: Path | None = None,
    named: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Path:
    """Train on the pairs in `folders`, keeping everything in `run`. Returns the exported model.

    `named` is the `module:factory` that the user typed. No other code is imported, whatever a file says.
    """
    stages = [(config, run)]
    while following := next_stage(stages[-1][0], stages[-1][1] / WEIGHTS):
        stages.append((following, stages[-1][1] / NEXT_STAGE))
    for stage, _ in stages:
        if names_code(stage.method) and stage.method != named:
            raise NightfuseError(
                f"the config names the code {stage.method!r}, which is run only if you give it as --method"
            )
    for stage, _ in stages:
        stage.rehearse()
    with join_workers() as worker:
        for stage, folder in stages:
            if resume and folder != run:
                stage = _as_first_spelt(stage, folder)
            _train(stage, folders, folder, validation, config_file, resume, overwrite, progress, worker)
            worker.wait_for_all()
    return folder / MODEL


def _as_first_spelt(stage: TrainConfig, folder: Path) -> TrainConfig:
    """A later stage starts from the one before it, whatever the run's folder was then called."""
    if not (folder / CHECKPOINT).exists():
        return stage
    recorded = load_checkpoint(folder / CHECKPOINT).record.config
    return stage.model_copy(update={"start_from": recorded.get("start_from")})


def _train(
    config: TrainConfig,
    folders: Sequence[Path],
    run: Path,
    validation: Path | None,
    config_file: Path | None,
    resume: bool,
    overwrite: bool,
    progress: Progress,
    worker: Worker,
) -> None:
    with ExitStack() as held:
        keep_config = _is_own_config(config_file, run)
        if (
            config_file
            and keep_config
            and not resume
            and make_config(read_config_file(config_file)) != config
        ):
            check_outputs([run / CONFIG], inputs=[config_file], overwrite=True)
        previous = _previous_state(config, run, config_file, resume, overwrite)
        config = _continuing(config, previous.record) if previous else config
        progress = progress if worker.leads else SILENT
        weights = previous or _first_checkpoint(config)
        config = config.for_weights(weights.tensors, progress) if weights else config
        data, held_out, described = load_data(config, folders, validation, progress)
        config = config.fitted_to(data)
        trainer = Trainer(config, data, worker)
        record = _start(trainer, Record(config.record(), described), previous, weights, run)
        worker.wait_for_all()  # nobody writes until everybody has looked at the folder
        if worker.leads:
            held.enter_context(exclusive(run / RUN_LOCK, run))
            if previous is None:
                _clear(run)
            elif _recorded(previous.record) != config:
                for name in (MODEL, WEIGHTS):
                    (run / name).unlink(missing_ok=True)
            if not keep_config:
                write_text(run / CONFIG, tomli_w.dumps(record.config))
        _fit(trainer, record, held_out, run, worker, progress)
        if worker.leads and not (run / MODEL).exists():
            save_checkpoint(run / WEIGHTS, record, trainer.network)
            patches = range(CALIBRATION_PATCHES if config.export_ranks else 0)
            batches = [to_batch([data.patch(position)], worker.device) for position in patches]
            network = factorised(trainer.network, config.export_ranks, batches).cpu()
            write_graph(run / MODEL, network, record, partial(config.graph, progress=progress))


def _is_own_config(config_file: Path | None, run: Path) -> bool:
    """Then it is an input, and stays as it is."""
    return config_file is not None and (run / CONFIG).exists() and config_file.samefile(run / CONFIG)


def _later_stages(run: Path) -> list[Path]:
    """Those that are on disk, last first. Today's config may have fewer."""
    return [*_later_stages(run / NEXT_STAGE), run / NEXT_STAGE] if (run / NEXT_STAGE).is_dir() else []


def _clear(run: Path) -> None:
    """Later stages go first: they came from the weights that are about to be replaced."""
    for stage in _later_stages(run):
        with exclusive(stage / RUN_LOCK, stage):
            for name in (*OUTPUTS, CONFIG):
                (stage / name).unlink(missing_ok=True)
    for name in OUTPUTS:
        (run / name).unlink(missing_ok=True)


def _previous_state(
    config: TrainConfig, run: Path, config_file: Path | None, resume: bool, overwrite: bool
) -> Checkpoint | None:
    if run.exists() and not run.is_dir():
        raise NightfuseError(f"{run}: is a file; name a folder for the run")
    started = (run / CHECKPOINT).exists()
    if started and resume:
        return load_checkpoint(run / CHECKPOINT)
    if started and not overwrite:
        raise NightfuseError(f"{run}: holds a run; pass --resume to continue it or --overwrite")
    # A run killed before its first checkpoint has left only its config.
    outputs = [*OUTPUTS, *([] if resume else [CONFIG])]
    inputs = [Path(name) for name in (_first_weights(config), config.masks.weights) if name]
    check_outputs([run / name for name in outputs], inputs=inputs, overwrite=overwrite)
    later = [stage / name for stage in _later_stages(run) for name in (*OUTPUTS, CONFIG)]
    check_outputs(later, inputs=[*inputs, *([config_file] if config_file else [])], overwrite=overwrite)
    return None


def _first_weights(config: TrainConfig) -> Path | None:
    if config.start_from != "shipped":
        return None if config.start_from is None else Path(config.start_from)
    model = SHIPPED if config.finds_people else shipped_file(config.method, ".onnx")
    return model.with_suffix(".safetensors")


def _first_checkpoint(config: TrainConfig) -> Checkpoint | None:
    path = _first_weights(config)
    return load_checkpoint(path) if path else None


def _recorded(record: Record) -> TrainConfig:
    """The next checkpoint has today's version, so the config itself keeps that the run is older."""
    is_old = record.config.get("version") != CONFIG_FORMAT.version
    return make_config(record.config, {"upgraded": True} if is_old else {})


def _continuing(config: TrainConfig, record: Record) -> TrainConfig:
    """The command that began a run resumes it, though a release has since changed what that leaves unsaid."""
    before = _recorded(record)
    if before.upgraded and type(before) is type(config):
        config = _filled_from(before, config)
    default_steps = type(before).model_fields["steps"].default
    if config.steps is None and before.steps == default_steps:  # which once won over `epochs`
        return config.model_copy(update={"steps": before.steps})
    return config


def _filled_from[S: Section](before: S, now: S) -> S:
    """`now`, with the value of `before` for each key that it was not given."""
    values = {}
    for key, value in now:
        if key not in now.model_fields_set:
            values[key] = getattr(before, key)
        elif isinstance(value, Section):
            values[key] = _filled_from(getattr(before, key), value)
    return now.model_copy(update=values)


def _start(
    trainer: Trainer, record: Record, previous: Checkpoint | None, weights: Checkpoint | None, run: Path
) -> Record:
    config = trainer.config
    if previous is not None:
        with concerning(run):
            _check_unchanged(config, record, previous.record)
        previous.restore(trainer.network, trainer.optimizer)
        return replace(previous.record, config=record.config, data=record.data)
    if weights is not None:
        with concerning(_first_weights(config)):
            weights.restore(trainer.network)
    else:
        config.initialise(trainer.network)
    return record


def _check_unchanged(config: TrainConfig, now: Record, then: Record) -> None:
    """In all that was recorded: an earlier release kept less."""
    before = make_config(then.config)
    if before.method != config.method:
        raise NightfuseError(
            "cannot resume with a different method; "
            f"repeat the command that began it, with --method {before.method}"
        )
    if "rig" in then.config and (options := config.settings.differences(before.settings)):
        raise NightfuseError(f"cannot resume with a different {', '.join(options)}; see {CONFIG}")
    if any(now.data.get(key) != value for key, value in then.data.items()):
        raise NightfuseError("cannot resume, the training pairs, their labels or their patches have changed")
    fixed = [(key, value) for key, value in config if key not in {*FREE_KEYS, "rig"}]
    if changed := [key for key, value in fixed if getattr(before, key, None) != value]:
        raise NightfuseError(f"cannot resume with a different {', '.join(changed)}; see {CONFIG}")


def _fit(
    trainer: Trainer, record: Record, held_out: list[Sample], run: Path, worker: Worker, progress: Progress
) -> None:
    config, recent = trainer.config, []
    for step, loss in progress.track(trainer.run(record.step), "training", trainer.steps, record.step):
        recent.append(loss)
        last = step == trainer.steps
        if worker.leads and held_out and (last or step % config.validate_every == 0):
            validation_loss, (pictures, figures) = trainer.validate(held_out)
            record.validation_loss.append((step, validation_loss))
            plots.save_samples(run / SAMPLES, pictures)
            scores = "".join(f", {name} {value:.3f}" for name, value in figures.items())
            progress.note(f"step {step}: validation loss {validation_loss:.4f}{scores}")
        if worker.leads and (last or step % config.checkpoint_every == 0):
            record.step = step
            record.training_loss.append((step, fmean(recent)))
            recent.clear()
            save_checkpoint(run / CHECKPOINT, record, trainer.network, trainer.optimizer)
            plots.plot_losses(run / LOSS_PLOT, record)
