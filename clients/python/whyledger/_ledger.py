"""The handle, and all that changes a ledger or leaves it."""

import io
import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, Unpack, overload

from ._native import Receipt, Transport, dumps, loads
from ._offline import File
from ._questions import Matching, Names, Questions
from ._signal import Appendable, Level, Ref, Signal, as_dict
from ._step import Step
from .replies import EraseReport, Gap, Hold, Imported, Verification

ExportFormat = Literal["bundle", "ndjson", "csv", "prov", "dot", "html", "parquet", "parquet-edges"]
ImportFormat = Literal["prov", "openlineage", "telemetry", "cgp"]


def open(folder: File, org: str = "default", key_file: File | None = None, create: bool = True) -> Ledger:
    """Opens an organization's ledger in a data folder, in this process."""
    place = (
        folder if "://" in str(folder) else os.path.abspath(folder),
        org,
        key_file and os.path.abspath(key_file),
    )
    transport, notices = Transport.open(*place, create)
    for notice in notices:
        warnings.warn(notice, RuntimeWarning, stacklevel=2)
    return Ledger(transport, (open, (*place, False)))


def connect(
    url: str, token: str, timeout: float | None = 300, retries: int = 6, ca_file: File | None = None
) -> Ledger:
    """The ledger that `token` belongs to, on the server at `url`."""
    place = (url, token, timeout, retries, ca_file)
    return Ledger(Transport.connect(*place), (connect, place))


class Ledger(Questions):
    """One organization's ledger, from `open` or `connect`. Threads may share it, a forked child may
    go on using it, and pickling it opens it anew."""

    def __init__(self, transport: Transport, recipe: tuple[Callable[..., Ledger], tuple[Any, ...]]) -> None:
        self._transport, self._recipe = transport, recipe
        self._close = weakref.finalize(self, transport.close)

    def close(self) -> None:
        """Signs a checkpoint over what was appended. The records are durable without it."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe

    def __repr__(self) -> str:
        return f"<Ledger at {self._recipe[1][0]!r}>"

    def _tell(self, path: str, /, **params: object) -> Any:
        given = {name: value for name, value in params.items() if value is not None}
        return loads(self._transport.request("POST", path, {}, dumps(given)))

    def request(self, method: Literal["GET", "POST"], path: str, /, **params: object) -> Any:
        """Calls any route of the HTTP interface that replies with JSON, embedded too."""
        return (self._ask if method == "GET" else self._tell)(path, **params)

    @overload
    def append(self, records: Appendable) -> Receipt: ...
    @overload
    def append(self, records: Iterable[Appendable]) -> list[Receipt]: ...
    def append(self, records: Appendable | Iterable[Appendable]) -> Receipt | list[Receipt]:
        """Appends a signal or a dictionary, or several with one sync, all or nothing. Once this returns
        they survive a power cut."""
        is_batch = not isinstance(records, (Signal, Mapping))
        given: list[Any] = list(records) if is_batch else [records]  # type: ignore[arg-type]
        receipts = self._transport.append(
            [one if type(one) is dict else as_dict(one) for one in given], is_batch
        )
        for one, receipt in zip(given, receipts, strict=True):
            if isinstance(one, Signal):
                one.receipt = receipt
        return receipts if is_batch else receipts[0]

    def append_json(self, json: str | bytes) -> list[Receipt]:
        """Appends one JSON record, an array or NDJSON exactly as it is spelt, all or nothing."""
        return self._transport.append_json(json.encode() if isinstance(json, str) else json)

    def step(
        self,
        produced_by: str,
        rationale: str | Callable[[Any], str] | None = None,
        *,
        confidence: float | Callable[[Any], float | None] | None = None,
        kind: str | None = None,
        subjects: Names | Callable[[Any], Names] = (),
        labels: Mapping[str, str] | Callable[[Any], Mapping[str, str]] | None = None,
        details: Mapping[str, Any] | Callable[[Any], Mapping[str, Any]] | None = None,
        visibility: Level | None = None,
        unwrap: bool = True,
    ) -> Step:
        """A decorator that appends a function's result, derived from the signals, receipts and records
        among its arguments, and returns it as a `Signal`. The function gets their values in their place,
        unless `unwrap` is false. An option that is a function is called with the result."""
        members: dict[str, Any] = {"produced_by": produced_by, "confidence": confidence, "kind": kind}
        members |= {"subjects": subjects, "labels": labels, "details": details, "visibility": visibility}
        return Step(self.append, unwrap, members | ({"rationale": rationale} if rationale else {}))

    def import_(
        self,
        source: File | bytes | Mapping[str, Any] | Sequence[Mapping[str, Any]],
        format: ImportFormat | None = None,
        *,
        provider: str | None = None,
    ) -> Imported:
        """Imports a file, its bytes, a document or a list of them. The format is told from the content."""
        if isinstance(source, (str, os.PathLike)):
            with io.FileIO(source) as file:
                source = file.readall()
        body = source if isinstance(source, bytes) else dumps(source)
        params: dict[str, object] = {"format": format, "provider": provider}
        imported: Imported = loads(self._transport.request("POST", "/v1/import", params, body))
        return imported

    def acknowledge(self, gap: Gap | int, *, by: str, reason: str) -> Gap:
        """Puts on record that a reviewer accepts a gap."""
        seq = gap if isinstance(gap, int) else gap["seq"]
        acknowledged: Gap = self._tell("/v1/gaps/ack", seq=seq, by=by, reason=reason)
        return acknowledged

    def export(
        self,
        to: File,
        *,
        format: ExportFormat | None = None,
        why: Ref | None = None,
        kind: Names | None = None,
        checkpoint: str | None = None,
        by: str | None = None,
        reason: str | None = None,
        **matching: Unpack[Matching],
    ) -> None:
        """Writes all records, one chain, or those that match to a file: as a bundle, unless `format` or
        an ending of .csv, .dot, .html or .parquet says otherwise. The export is itself recorded."""
        params = {"format": format, "why": why, "kind": kind, "checkpoint": checkpoint, "by": by}
        self._transport.export({**params, "reason": reason, **matching}, to)

    def verify(self, *, checkpoint: str | None = None, witnesses: Sequence[str] = ()) -> Verification:
        """Computes every hash again. With an earlier `checkpoint`, the history must also extend it."""
        return Verification(self._ask("/v1/verify", checkpoint=checkpoint, witness=witnesses or None))

    def checkpoint(self) -> str:
        """The signed checkpoint of all that is stored."""
        return self._transport.request("GET", "/v1/checkpoint", {}, b"").decode()

    def prove(self, record: Ref) -> str:
        """A record's inclusion proof, as a C2SP tlog-proof."""
        return self._transport.request("GET", "/v1/proof", {"id": record}, b"").decode()

    def key(self) -> str:
        """The key that verifies this ledger's bundles."""
        return str(self._ask("/v1/key")["key"])

    def origin(self) -> str:
        """The ledger's unique name, for which a producer signs."""
        return str(self._ask("/v1/key")["origin"])

    def erase(
        self,
        record: Ref | None = None,
        *,
        subject: str | None = None,
        by: str | None = None,
        reason: str | None = None,
        yes: bool = False,
        with_derived: bool = False,
        with_shared: bool = False,
        skip_blocked: bool = False,
    ) -> EraseReport:
        """Erases the body of a record, or of all about a subject, for good. Without `yes` it only previews."""
        scope = {"withDerived": with_derived, "withShared": with_shared, "skipBlocked": skip_blocked}
        report: EraseReport = self._tell(
            "/v1/erase", id=record, subject=subject, by=by, reason=reason, yes=yes, **scope
        )
        return report

    def hold(self, record: Ref | None = None, *, subject: str | None = None, by: str, reason: str) -> Hold:
        """Keeps a record, or all about a subject, from being erased."""
        hold: Hold = self._tell("/v1/hold", id=record, subject=subject, by=by, reason=reason)
        return hold

    def release(
        self, record: Ref | None = None, *, subject: str | None = None, by: str, reason: str
    ) -> list[Hold]:
        """Ends the holds on a record or a subject."""
        return list(self._tell("/v1/release", id=record, subject=subject, by=by, reason=reason)["holds"])
