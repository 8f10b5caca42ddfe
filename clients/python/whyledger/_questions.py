"""The questions that a ledger answers. Each names a route, which both transports serve alike."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict, Unpack

from ._chain import Chain
from ._native import Record, Transport, loads
from ._signal import Ref
from .replies import Calibration, Diff, Gap, Guard, Json

Moment = date | str
Flow = Literal["upstream", "downstream"]
Names = str | Sequence[str]

# A server gives a page by default, and a call gives all unless it is asked for less.
ALL = 2**32


class Paging(TypedDict, total=False):
    kind: Names
    as_of: int | Moment | None
    limit: int
    next: str | None
    count: bool


class Matching(TypedDict, total=False):
    subject: str
    producer: str
    label: Names | Mapping[str, str]
    since: Moment
    until: Moment


class Search(Paging, Matching, total=False):
    pass


class GapFilter(TypedDict, total=False):
    code: Names
    status: Names
    producer: str
    since: Moment
    until: Moment


class Questions:
    _transport: Transport

    def _ask(self, path: str, /, **params: object) -> Any:
        return loads(self._transport.request("GET", path, params, b""))

    def _chain(self, path: str, params: Any) -> Chain:
        if params.get("limit") is None:
            params["limit"] = ALL
        return Chain(*self._transport.chain(path, params))

    def get(self, record: Ref) -> Record:
        """One record."""
        return Record(self._transport.request("GET", "/v1/record", {"id": record}, b""))

    def lineage(
        self, record: Ref, *, depth: int | None = None, hinges: bool = False, **paging: Unpack[Paging]
    ) -> Chain:
        """Why: a record and all that it derives from. `hinges` keeps those that every route passes."""
        return self._chain("/v1/lineage", {"id": record, "depth": depth, "hinges": hinges or None, **paging})

    def impact(
        self,
        record: Ref | None = None,
        *,
        depth: int | None = None,
        from_kind: Names | None = None,
        **search: Unpack[Search],
    ) -> Chain:
        """All that derives from a record, or from the records that match."""
        return self._chain("/v1/impact", {"id": record, "depth": depth, "fromKind": from_kind, **search})

    def find(self, **search: Unpack[Search]) -> Chain:
        """The records that meet every condition, oldest first."""
        return self._chain("/v1/records", search)

    def path(self, start: Ref, end: Ref, *, as_of: int | Moment | None = None) -> Chain:
        """A shortest path between two records, whichever derives from the other."""
        return Chain(*self._transport.chain("/v1/path", {"from": start, "to": end, "asOf": as_of}))

    def stale(self, **paging: Unpack[Paging]) -> Chain:
        """The current records that still rest on a superseded one."""
        return self._chain("/v1/stale", paging)

    def diff(self, a: Ref, b: Ref) -> Diff:
        """How the why-chain of `b` differs from that of `a`."""
        diff: Diff = self._ask("/v1/diff", a=a, b=b)
        return diff

    def calibration(self, *, upstream: bool = False, as_of: int | Moment | None = None) -> Calibration:
        """How well each producer's confidence matched the outcomes."""
        scores: Calibration = self._ask("/v1/calibration", upstream=upstream, asOf=as_of)
        return scores

    def gaps(self, record: Ref | None = None, *, limit: int = ALL, **only: Unpack[GapFilter]) -> list[Gap]:
        """What is missing: in the whole ledger, refusals included, or in one record's chain."""
        return list(self._ask("/v1/gaps", **{"for": record}, limit=limit, **only)["gaps"])

    def guard(
        self, *records: Ref, strict: bool = False, require_review: bool = False, require_signed: bool = False
    ) -> Guard:
        """True if these chains, or with none given all, are free of open gaps."""
        rules = {"strict": strict, "requireReview": require_review, "requireSigned": require_signed}
        return Guard(self._ask("/v1/guard", id=records or None, **rules))

    def dataset_lineage(
        self, namespace: str, name: str, flow: Flow = "upstream", *, depth: int | None = None
    ) -> Json:
        """The OpenLineage datasets and jobs on one side of a dataset."""
        return dict(self._ask(f"/v1/dataset/{flow}", namespace=namespace, name=name, depth=depth))

    def job_lineage(
        self, namespace: str, name: str, flow: Flow = "upstream", *, depth: int | None = None
    ) -> Json:
        """The same for a job."""
        return dict(self._ask(f"/v1/job/{flow}", namespace=namespace, name=name, depth=depth))

    def column_lineage(
        self,
        namespace: str,
        name: str,
        flow: Flow = "upstream",
        *,
        field: str | None = None,
        depth: int | None = None,
        filters: bool = False,
    ) -> Json:
        """The columns on one side of a dataset's columns, or of one `field`."""
        options = {"field": field, "depth": depth, "filters": filters}
        return dict(self._ask(f"/v1/column/{flow}", namespace=namespace, name=name, **options))

    def dataset_versions(self, namespace: str, name: str, *, limit: int = ALL) -> list[Json]:
        """A dataset's versions, newest first."""
        return list(
            self._ask("/v1/dataset/versions", namespace=namespace, name=name, limit=limit)["versions"]
        )

    def job_runs(self, namespace: str, name: str, *, limit: int = ALL) -> list[Json]:
        """A job's runs, newest first."""
        return list(self._ask("/v1/job/runs", namespace=namespace, name=name, limit=limit)["runs"])

    def run(self, run_id: str) -> Json:
        """One run, with its inputs, outputs and children."""
        return dict(self._ask("/v1/job/run", id=run_id))

    def search_names(self, text: str, *, limit: int = ALL) -> Json:
        """The datasets and jobs whose names contain `text`."""
        return dict(self._ask("/v1/dataset/search", text=text, limit=limit))

    def frame_usage(
        self, provider: str | None = None, *, since: Moment | None = None, until: Moment | None = None
    ) -> Json:
        """The tokens that providers served, and the frames behind them."""
        return dict(self._ask("/v1/cgp/usage", provider=provider, since=since, until=until))

    def content_usage(
        self, owner: str | None = None, *, since: Moment | None = None, until: Moment | None = None
    ) -> Json:
        """How agents used each owner's content."""
        return dict(self._ask("/v1/telemetry/usage", owner=owner, since=since, until=until))
