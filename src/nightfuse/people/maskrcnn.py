"""People in the infrared by torchvision's Mask R-CNN, the night-scene paper's source of foreground masks."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torchvision.models.detection import MaskRCNN, MaskRCNN_ResNet50_FPN_Weights
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from nightfuse.core.errors import NightfuseError
from nightfuse.core.files import read_bytes
from nightfuse.runtime.old_checkpoints import is_old, read_old

PUBLISHED_URL = MaskRCNN_ResNet50_FPN_Weights.COCO_V1.url
COCO_PERSON, COCO_CLASSES = 1, 91
MIN_SCORE = MIN_MASK_PROBABILITY = 0.5


class PersonSegmenter:
    def __init__(self, weights: Path | None = None) -> None:
        """Without a file, torchvision's published COCO weights are downloaded once."""
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        tensors = _read(weights or _published())
        self._model = build_model()
        try:
            self._model.load_state_dict(tensors)
        except (RuntimeError, TypeError, AttributeError) as error:
            raise NightfuseError(
                f"{weights}: not the weights of torchvision's maskrcnn_resnet50_fpn"
            ) from error
        self._model.eval().to(self._device)

    def __call__(self, ir: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            (found,) = self._model([(torch.tensor(ir, device=self._device) / 255).expand(3, -1, -1)])
        return people_mask(found)


def build_model() -> MaskRCNN:
    """`maskrcnn_resnet50_fpn` as it is built for published weights, with frozen batch normalisation."""
    backbone = resnet_fpn_backbone(backbone_name="resnet50", weights=None)
    model = MaskRCNN(backbone, COCO_CLASSES, box_score_thresh=MIN_SCORE)
    for module in backbone.modules():
        if hasattr(module, "eps"):
            module.eps = 0.0  # as those weights were trained
    return model


def people_mask(found: dict[str, Tensor]) -> np.ndarray:
    """The union of the detected people, as 0 or 255."""
    masks = found["masks"][found["labels"] == COCO_PERSON, 0]
    return (masks > MIN_MASK_PROBABILITY).any(dim=0).cpu().numpy() * np.uint8(255)


def _published() -> Path:
    """Where torchvision keeps them. Its own loader can no longer read so old a file without running it."""
    name = PUBLISHED_URL.rpartition("/")[2]
    path = Path(torch.hub.get_dir(), "checkpoints", name)
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            digest = path.stem.rpartition("-")[2]
            torch.hub.download_url_to_file(PUBLISHED_URL, str(path), digest, progress=False)
    except (OSError, RuntimeError) as error:
        raise NightfuseError(
            f"the Mask R-CNN weights cannot be downloaded; fetch {name} from "
            "download.pytorch.org/models and name it with --weights (in a config, masks.weights)"
        ) from error
    return path


def _read(path: Path) -> dict[str, Tensor]:
    is_pickles = is_old(read_bytes(path, first=2))
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        if is_pickles:
            return read_old(read_bytes(path), torch.from_numpy)
        return torch.load(path, "cpu", weights_only=True)  # which refuses all but tensors
    except Exception as error:  # the loaders' errors share no base class
        raise NightfuseError(f"{path}: not a .safetensors or .pth file of plain tensors") from error
