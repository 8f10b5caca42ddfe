"""A record as a Python program builds it."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Literal

from ._native import Receipt, Record, new_id

Level = Literal["public", "internal", "restricted"]


class Signal[T]:
    """A value with its confidence and provenance. It has its id from the start, so it can be a parent
    before it is appended, and appending it twice stores it once."""

    __slots__ = (
        "confidence",
        "derived_from",
        "details",
        "id",
        "kind",
        "labels",
        "produced_at",
        "produced_by",
        "rationale",
        "receipt",
        "subjects",
        "supersedes",
        "value",
        "visibility",
    )

    def __init__(
        self,
        value: T,
        confidence: float | None,
        produced_by: str,
        rationale: str,
        *,
        derived_from: Ref | Iterable[Ref] = (),
        id: str | None = None,
        kind: str | None = None,
        produced_at: datetime | str | None = None,
        subjects: str | Iterable[str] = (),
        labels: Mapping[str, str] | None = None,
        details: Mapping[str, Any] | None = None,
        visibility: Level | None = None,
        supersedes: Ref | None = None,
    ) -> None:
        parents = [derived_from] if isinstance(derived_from, REFS) else derived_from
        self.value = value
        self.confidence = confidence
        self.produced_by = produced_by
        self.rationale = rationale
        self.derived_from = [id_of(parent) for parent in parents]
        self.id = new_id() if id is None else id
        self.kind = kind
        self.produced_at = datetime.now(UTC) if produced_at is None else produced_at
        self.subjects = [subjects] if isinstance(subjects, str) else list(subjects)
        self.labels = labels
        self.details = details
        self.visibility = visibility
        self.supersedes = None if supersedes is None else id_of(supersedes)
        self.receipt: Receipt | None = None

    def to_dict(self) -> dict[str, Any]:
        """The record as the command line and HTTP take it."""
        return {
            "id": self.id,
            "kind": self.kind,
            "value": self.value,
            "confidence": self.confidence,
            "subjects": self.subjects,
            "labels": self.labels or {},
            "visibility": self.visibility,
            "supersedes": self.supersedes,
            "provenance": {
                "producedBy": self.produced_by,
                "producedAt": self.produced_at,
                "rationale": self.rationale,
                "derivedFrom": self.derived_from,
                "details": self.details or {},
            },
        }

    def __repr__(self) -> str:
        return f"<Signal {self.id!r} by {self.produced_by!r}: {self.value!r}>"


type Ref = str | Signal[Any] | Receipt | Record
"""Whatever names a record."""
type Appendable = Signal[Any] | Mapping[str, Any]

SIGNALS = (Signal, Receipt, Record)
REFS = (str, *SIGNALS)


def id_of(record: Ref) -> str:
    return record.id if isinstance(record, SIGNALS) else record


def as_dict(record: Appendable) -> dict[str, Any]:
    if isinstance(record, Signal):
        return record.to_dict()
    if isinstance(record, Mapping):
        return dict(record)
    raise TypeError(f"a record is a Signal or a dict, not {type(record).__name__}")
