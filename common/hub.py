"""The Hugging Face client, imported late because that is slow."""

from typing import Any

_LONGEST_WAIT = 2_000_000  # seconds; a longer timeout overflows when its HTTP library connects


def hub_client() -> Any:
    import huggingface_hub.constants

    settings = huggingface_hub.constants
    settings.HF_HUB_ETAG_TIMEOUT = min(settings.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    return huggingface_hub
