"""Person AP50 of a stock DETR. Needs `pip install transformers timm`, and downloads the model once."""

import os

import numpy as np

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

MODEL = "facebook/detr-resnet-50"
TOP_BOXES = 40
COCO_PERSON = 1


class Detector:
    def __init__(self):
        from transformers import DetrForObjectDetection

        self._model = DetrForObjectDetection.from_pretrained(MODEL).eval()

    def __call__(self, rgb):
        """Probabilities and boxes (centre x, centre y, width, height on 0-1), at the picture's own size."""
        import torch

        pixels = (rgb / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        with torch.inference_mode():
            output = self._model(torch.from_numpy(pixels).float().permute(2, 0, 1)[None])
        probabilities, order = output.logits[0].softmax(-1)[:, COCO_PERSON].topk(TOP_BOXES)
        return probabilities.numpy(), output.pred_boxes[0, order].numpy()


def people_boxes(ir_path):
    text = (ir_path.parent.parent / "boxes" / f"{ir_path.stem}.txt").read_text()
    rows = np.array(text.split(), float).reshape(-1, 5)
    return rows[rows[:, 0] == 0, 1:]


def overlaps(box, boxes):
    low = np.maximum(box[:2] - box[2:] / 2, boxes[:, :2] - boxes[:, 2:] / 2)
    high = np.minimum(box[:2] + box[2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2)
    shared = (high - low).clip(0).prod(axis=1)
    return shared / (box[2:].prod() + boxes[:, 2:].prod(axis=1) - shared)


def average_precision(detections, truths):
    """At IoU 0.5, with all-point interpolation."""
    ranked = []
    for (probabilities, boxes), truth in zip(detections, truths, strict=True):
        free = np.ones(len(truth), bool)
        for probability, box in zip(probabilities, boxes, strict=True):
            overlap = overlaps(box, truth)
            hit = len(truth) > 0 and overlap.max() >= 0.5 and free[overlap.argmax()]
            if hit:
                free[overlap.argmax()] = False
            ranked.append((probability, hit))
    hits = np.array([hit for _, hit in sorted(ranked, reverse=True)], bool)
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / sum(map(len, truths))
