"""What every download from Hugging Face shares."""

LONGEST_WAIT = 86_400  # seconds. Some set the hub's time-out to years, which overflows in its HTTP client


def bound_wait() -> int:
    """Limits how long the hub waits for a file's metadata, and returns that."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    return constants.HF_HUB_ETAG_TIMEOUT
