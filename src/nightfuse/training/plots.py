"""A run's pictures: the loss curve and samples."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from nightfuse.io.files import atomic_output
from nightfuse.io.images import write_image
from nightfuse.training.checkpoint import Record

SAMPLE_ROWS = 4


def save_figure(path: Path, figure: Figure) -> None:
    with atomic_output(path) as partial:
        figure.savefig(partial, dpi=110)


def plot_losses(path: Path, record: Record) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for label, points in (("training", record.training_loss), ("validation", record.validation_loss)):
        if points:
            axes.plot(*zip(*points, strict=True), ".-", label=label)
    axes.set(xlabel="step", ylabel="loss")
    axes.grid(alpha=0.3)
    axes.legend()
    save_figure(path, figure)


def save_samples(path: Path, rows: list[np.ndarray]) -> None:
    rows = rows[:SAMPLE_ROWS]
    width = max(row.shape[1] for row in rows)
    write_image(path, np.vstack([np.pad(row, ((0, 0), (0, width - row.shape[1]))) for row in rows]))
