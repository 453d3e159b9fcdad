"""The local page of `nightfuse view`. Needs the `viewer` extra."""
