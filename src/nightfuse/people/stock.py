"""People by a stock detector from Hugging Face: a judge of pictures that was not trained on them.

Only two JSON files and one of plain tensors are read, so nothing in a repository is run or unpickled.
"""

import json
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nightfuse.core.errors import NightfuseError, concerning, is_out_of_memory, needs_extra
from nightfuse.core.files import read_bytes
from nightfuse.core.locations import local_path
from nightfuse.imaging.color import to_rgb
from nightfuse.imaging.geometry import shrink_to, size_of
from nightfuse.people.boxes.annotation import PERSON_NAMES
from nightfuse.people.hub import bound_wait

# Read as the libraries are imported. The Xet client has telemetry of its own, and kernels are code.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1", USE_HUB_KERNELS="NO")

CONFIG, PREPARATION, WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"
TOP_BOXES = 40
LONGEST_SIDE = 1333  # the most that DETR and its kin were trained on; memory grows with its 4th power
TRIAL_SHAPE = 96, 128
LABELS_NAMED = 8


class StockDetector:
    """`name` is a folder, or a model on the hub, which is downloaded once. Threads may share an instance."""

    def __init__(self, name: str) -> None:
        self.name, self._turn = name, threading.Lock()  # one call already takes every core
        local_path(name)
        with concerning(name):
            config = _fetch(name, CONFIG)
            with _loading():
                self._people = _people_among(json.loads(read_bytes(config)).get("id2label") or {})
            files = [config, _fetch(name, PREPARATION), _fetch(name, WEIGHTS)]
            with _loading():
                self._prepare, self._model = _load(*files)
                self(np.zeros(TRIAL_SHAPE, np.uint8))

    def __call__(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The boxes likeliest to be people, as x1, y1, x2, y2, and their probabilities."""
        import torch

        rgb = to_rgb(shrink_to(picture, LONGEST_SIDE)).copy()  # PyTorch warns of a read-only array
        has_fixed_size = bool(self._prepare.size.get("height"))
        with self._turn, torch.inference_mode():
            inputs = self._prepare(
                rgb,
                do_resize=has_fixed_size,
                do_pad=False,
                input_data_format="channels_last",
                return_tensors="pt",
            )
            output = self._model(inputs["pixel_values"].to(self._model.device))
        logits = output.logits[0]
        has_background = logits.shape[1] > self._model.config.num_labels  # else each class stands alone
        of_people = (logits.softmax(-1) if has_background else logits.sigmoid())[:, self._people].amax(-1)
        scores, order = of_people.topk(min(TOP_BOXES, len(of_people)))
        centres, sides = np.split(output.pred_boxes[0, order].cpu().numpy(), 2, axis=1)
        boxes = np.hstack([centres - sides / 2, centres + sides / 2]) * (size_of(picture) * 2)
        return boxes, scores.cpu().numpy()


def _people_among(labels: dict[str, str]) -> list[int]:
    if people := [int(index) for index, label in labels.items() if label.strip().casefold() in PERSON_NAMES]:
        return people
    named = ", ".join(list(labels.values())[:LABELS_NAMED]) + ", ..." * (len(labels) > LABELS_NAMED)
    raise NightfuseError(f"is no detector of people: its classes are {named or 'not named'}")


def _fetch(name: str, file: str) -> Path:
    if (folder := Path(name)).is_dir():
        if not (folder / file).is_file():
            raise NightfuseError(f"holds no {file}; a detector needs {CONFIG}, {PREPARATION} and {WEIGHTS}")
        return folder / file
    with needs_extra("detector"):
        import transformers  # noqa: F401 - so that its lack is told before a download
        from huggingface_hub import (
            errors,
            get_hf_file_metadata,
            hf_hub_download,
            hf_hub_url,
            try_to_load_from_cache,
        )

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs each retry
    wait = bound_wait()
    try:
        if isinstance(cached := try_to_load_from_cache(name, file), str):
            return Path(cached)
        # Without a network, the download would retry for long.
        get_hf_file_metadata(hf_hub_url(name, file), timeout=wait)
        return Path(hf_hub_download(name, file))
    except errors.GatedRepoError as error:
        raise NightfuseError("is gated; accept its terms on Hugging Face, and run hf auth login") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise NightfuseError(
            "is neither a folder nor a model on Hugging Face, such as facebook/detr-resnet-50"
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        raise NightfuseError(f"has no {file} on Hugging Face; pickled weights are never read") from error
    except Exception as error:  # the hub's and its HTTP client's errors share no base class
        cause = getattr(error, "strerror", None) or "check the name and the network"
        raise NightfuseError(f"cannot be downloaded from Hugging Face: {cause}") from error


def _load(config_file: Path, preparation_file: Path, weights_file: Path) -> tuple[Any, Any]:
    with needs_extra("detector"):
        import torch
        import transformers
        from safetensors.torch import load_file

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with _offline():
        config = transformers.AutoConfig.from_pretrained(config_file, trust_remote_code=False)
        if type(config) not in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
            raise NightfuseError(f"is a model of type {config.model_type}, which does not detect objects")
        if getattr(config, "quantization_config", None):  # its loaders fetch kernels
            raise NightfuseError("is quantised; name the plain model")
        prepare = transformers.AutoImageProcessor.from_pretrained(
            preparation_file.parent, trust_remote_code=False
        )
        # Given tensors, it looks for no file, so a config cannot lead it to a pickle.
        architecture: Any = transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING[type(config)]
        model, loaded = architecture.from_pretrained(
            None,
            config=config,
            state_dict=load_file(weights_file),
            dtype=torch.float32,
            attn_implementation="eager",  # a config may name a repository of code here
            output_loading_info=True,
        )
    if missing := sorted(loaded["missing_keys"]):  # they would be random
        raise NightfuseError(f"its {WEIGHTS} lacks {missing[0]}")
    return prepare, model.eval().to("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def _offline() -> Iterator[None]:
    """A config can name a backbone on the hub, which the user did not."""
    from huggingface_hub import constants

    before, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before


@contextmanager
def _loading() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # what a damaged or foreign model raises has no base class
        if isinstance(error, NightfuseError) or is_out_of_memory(error):
            raise
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise NightfuseError(f"cannot be run as a detector: {reason}") from error
