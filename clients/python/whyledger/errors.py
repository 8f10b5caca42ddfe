"""How a call fails. The same cause raises the same exception, embedded or over HTTP."""

from collections.abc import Sequence
from typing import Any

from .replies import Fault


class Error(Exception):
    """Any failure of a ledger. `faults` lists the rules that an input broke, each with its place."""

    def __init__(self, message: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(message)
        self.faults = list(faults)


class Refused(Error, ValueError):
    """The input breaks a rule. None of the batch was stored."""


class Conflict(Refused):
    """The id is stored with other content, the record has a successor, or a hold applies."""


class Invalid(Error, ValueError):
    """The question makes no sense, or is ambiguous."""


class NotFound(Error, LookupError):
    """There is no such record, gap or ledger."""


class Unauthenticated(Error):
    """The token is unknown, revoked or expired."""


class Forbidden(Error):
    """The token's role, its producers, its organization or the roster does not allow this."""


class Unavailable(Error):
    """The server gave no answer, or stayed too busy. An append may be stored: send the same ids again."""


class StorageError(Error):
    """The ledger's files cannot be used. An append may be stored: reopen, and send the same ids again."""


_BY_STATUS: dict[int, type[Error]] = {
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: Refused,
    422: Refused,
    500: StorageError,
    507: StorageError,
    400: Invalid,
}


def _of(problem: dict[str, Any]) -> Error:
    return _BY_STATUS.get(problem["status"], Unavailable)(problem["detail"], problem["faults"])
