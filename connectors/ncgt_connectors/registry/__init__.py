"""Turns Avro and Protobuf messages into JSON by their schemas in a registry, so that every format reads them.

Such a message is a zero byte, its schema's id in four bytes, and the body. Any other passes unchanged.
"""

from collections.abc import Callable, Mapping
from importlib import import_module

from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import Records, SourceSettings


class RegistryUnavailableError(UserError):
    """The registry did not answer, or refused us. No message is to blame."""


def open_transcoder(
    url: str, options: Mapping[str, str], settings: SourceSettings
) -> Callable[[Records], Records]:
    try:
        module = import_module(f"{__name__}.transcoder")
    except ImportError as error:
        raise UserError(f"--schema-registry needs ncgt-stream's extra [registry]: {error}") from None
    transcoder: Callable[[Records], Records] = module.Transcoder(url, options, settings)
    return transcoder
