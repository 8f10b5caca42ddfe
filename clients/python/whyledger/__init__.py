"""An append-only provenance ledger and lineage store, in this process or over HTTP."""

from ._chain import Chain
from ._ledger import Ledger, connect, open
from ._native import VERSION, Receipt, Record
from ._offline import sign, verify
from ._signal import Signal
from .errors import (
    Conflict,
    Error,
    Forbidden,
    Invalid,
    NotFound,
    Refused,
    StorageError,
    Unauthenticated,
    Unavailable,
)
from .replies import Guard, Verification

__version__ = VERSION
__all__ = [
    "Chain",
    "Conflict",
    "Error",
    "Forbidden",
    "Guard",
    "Invalid",
    "Ledger",
    "NotFound",
    "Receipt",
    "Record",
    "Refused",
    "Signal",
    "StorageError",
    "Unauthenticated",
    "Unavailable",
    "Verification",
    "connect",
    "open",
    "sign",
    "verify",
]
