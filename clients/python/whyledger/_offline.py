"""What needs no ledger: signing records, and verifying a bundle."""

from collections.abc import Iterable
from os import PathLike

from . import _native
from ._signal import Appendable, as_dict
from .replies import Verification

File = str | PathLike[str]


def verify(
    bundle: File | bytes,
    key: str | Iterable[str],
    *,
    checkpoint: str | None = None,
    witnesses: Iterable[str] = (),
) -> Verification:
    """Verifies a bundle against the ledger's key, or its keys if it has had several."""
    keys = [key] if isinstance(key, str) else list(key)
    return Verification(_native.loads(_native.verify(bundle, keys, checkpoint, list(witnesses))))


def sign(records: Iterable[Appendable], origin: str, secret: str) -> bytes:
    """Signs one producer's records for the ledger of `origin`. Give the result to `append_json`."""
    return _native.sign(_native.dumps([as_dict(record) for record in records]), origin, secret)
