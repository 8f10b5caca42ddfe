"""The shapes of replies. Their keys are those of the command line's JSON and of HTTP."""

from typing import Any, NotRequired, TypedDict

Json = dict[str, Any]


class Fault(TypedDict):
    code: str
    message: str
    pointer: str
    file: NotRequired[str]
    line: NotRequired[int]
    index: NotRequired[int]
    seq: NotRequired[int]


class Gap(TypedDict):
    code: str
    record: str | None
    seq: int
    status: str
    producer: str | None
    recordedAt: str
    message: str | None
    rules: NotRequired[list[str]]
    count: NotRequired[int]
    token: NotRequired[int]
    acknowledgedBy: NotRequired[str]


class Erasure(TypedDict):
    record: str
    seq: int
    by: str
    at: str
    reason: str | None


Change = TypedDict(
    "Change", {"from": Json, "to": Json, "fields": list[str], "first": bool, "valuesCompared": bool}
)


class Diff(TypedDict):
    a: str
    b: str
    shared: int
    changed: list[Change]
    added: list[Json]
    dropped: list[Json]


class Score(TypedDict):
    producer: str
    count: int
    meanConfidence: float
    hitRate: float
    brier: float
    reliability: list[dict[str, float]]


class Calibration(TypedDict):
    outcomes: int
    producers: list[Score]


class EraseReport(TypedDict):
    erased: int
    preview: bool
    records: list[dict[str, str]]
    auditRecords: int
    derived: list[str]
    shared: list[str]
    held: list[str]
    retained: list[str]
    seq: NotRequired[int | None]


class Hold(TypedDict):
    seq: int
    by: str
    at: str
    reason: str | None
    subject: NotRequired[str | None]
    record: NotRequired[str | None]
    records: NotRequired[int | None]


class Imported(TypedDict):
    appended: int
    duplicates: int
    gaps: list[Gap]
    notes: list[str]
    frames: list[Json]


class _Verdict(Json):
    """A reply that is true only if its check passed, so that `assert` and `if` mean what they say."""

    @property
    def ok(self) -> bool:
        return self["ok"] is True

    def __bool__(self) -> bool:
        return self.ok


class Verification(_Verdict):
    """What a verification found. Other keys include `proved`, `notProved`, `withheld` and `scope`."""

    @property
    def records(self) -> int:
        return int(self["records"])

    @property
    def faults(self) -> list[Fault]:
        return list(self["faults"])


class Guard(_Verdict):
    """Whether chains are free of open gaps. Other keys are `unreviewed`, `unsigned` and `summary`."""

    @property
    def gaps(self) -> list[Gap]:
        return list(self["gaps"])
