"""Finding, storing and applying the transform from infrared pixels to visible pixels."""
