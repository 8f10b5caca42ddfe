"""The answer to a walk or a search."""

from collections.abc import Iterator
from typing import Any, overload

from ._native import DRAWN, Record, draw, dumps, loads
from .replies import Erasure, Gap

_COLUMNS = (
    "id",
    "depth",
    "kind",
    "value",
    "confidence",
    "produced_by",
    "produced_at",
    "rationale",
    "derived_from",
    "subjects",
    "labels",
    "details",
    "visibility",
    "superseded_by",
    "erased",
    "hidden",
    "seq",
    "recorded_at",
    "hash",
)


class Chain:
    """Records, each once: nearest first in a walk, and oldest first in a search."""

    __slots__ = ("_rest", "records")

    def __init__(self, records: list[Record], rest: bytes) -> None:
        self.records = records
        self._rest: Any = rest

    def _member(self, name: str, absent: Any = None) -> Any:
        rest = self._rest
        if isinstance(rest, bytes):
            rest = self._rest = loads(rest)
        return rest.get(name, absent)

    @property
    def root(self) -> str | None:
        """The id at the start, if there is a single one."""
        root: str | None = self._member("root")
        return root

    @property
    def count(self) -> int:
        """How many records it has; with `count=True`, how many it would have had."""
        return int(self._member("count"))

    @property
    def truncated(self) -> bool:
        """Whether a depth or a limit left records out."""
        return bool(self._member("truncated"))

    @property
    def next(self) -> str | None:
        """What to pass as `next` for the page after this one."""
        page: str | None = self._member("next")
        return page

    @property
    def gaps(self) -> list[Gap]:
        """The gaps of its records."""
        return list(self._member("gaps", ()))

    @property
    def successors(self) -> list[Record]:
        """The records that supersede its records."""
        return [Record(dumps(record)) for record in self._member("successors", ())]

    @property
    def erasures(self) -> list[Erasure]:
        """Who erased its records' bodies, when and why."""
        return list(self._member("erasures", ()))

    @property
    def rests_on(self) -> dict[str, str]:
        """For `stale`: each record's id, and that of the nearest superseded record beneath it."""
        return dict(self._member("restsOn", ()))

    def to_rows(self) -> list[dict[str, Any]]:
        """A flat dictionary for each record, as `pandas.DataFrame` takes them."""
        return [{name: getattr(record, name) for name in _COLUMNS} for record in self.records]

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        return self.records[index]

    def __repr__(self) -> str:
        return f"<Chain: records={self.count}, gaps={len(self.gaps)}, root={self.root!r}>"

    def _repr_html_(self) -> str:
        return draw(self.records[:DRAWN], self.count, self.root, dumps(self.gaps))
