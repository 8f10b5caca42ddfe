"""What goes in comes out, and what cannot is refused with its place."""

import enum
import math
import pickle
import random
from collections import OrderedDict, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import numpy
import pydantic
import pytest
import whyledger
from conftest import signal


def any_value(rng, depth=0):
    def text():
        return "".join(rng.choices('a"\\\n\0/~é\u2028😀 ', k=rng.randrange(6)))

    makers = [
        text,
        lambda: None,
        lambda: rng.random() < 0.5,
        lambda: rng.getrandbits(rng.choice([4, 63, 64, 300])) - 8,
    ]
    makers += [lambda: math.ldexp(rng.random() - 0.5, rng.randrange(-1074, 1024))]
    if depth < 4:
        makers += [lambda: [any_value(rng, depth + 1) for _ in range(rng.randrange(4))]]
        makers += [lambda: {text(): any_value(rng, depth + 1) for _ in range(rng.randrange(4))}]
    return rng.choice(makers)()


def test_random_values_come_back_with_their_types_and_order(ledger):
    rng = random.Random(1)
    values = [any_value(rng) for _ in range(1500)]
    ledger.append(signal(value) for value in values)
    found = ledger.find()
    assert [repr(record.value) for record in found] == [repr(value) for value in values]
    assert [record.to_json() for record in pickle.loads(pickle.dumps(found))] == [
        record.to_json() for record in found
    ]


def test_times_keep_their_instant_and_offset(ledger):
    moment = datetime(2026, 3, 1, 12, 0, 0, 123456, timezone(timedelta(hours=5, minutes=30)))
    record = ledger.get(ledger.append(signal({"at": moment}, produced_at=moment)))
    assert (record.produced_at, record.produced_at.utcoffset()) == (moment, moment.utcoffset())
    assert datetime.fromisoformat(record.value["at"]) == moment
    assert abs(record.recorded_at - datetime.now(UTC)) < timedelta(minutes=5)
    assert list(ledger.find(since=moment, until=moment.date())) == [record]
    leap = ledger.get(ledger.append(signal(produced_at="2016-12-31t23:59:60.123456789z")))
    assert leap.produced_at == datetime(2016, 12, 31, 23, 59, 59, 123456, UTC)
    with pytest.raises(whyledger.Refused, match="offset"):
        ledger.append(signal(produced_at=moment.replace(tzinfo=None)))


class Colour(enum.StrEnum):
    RED = "red"


@dataclass
class Point:
    x: int
    on: date


class Model(pydantic.BaseModel):
    key: UUID


def test_usual_types_become_json(ledger):
    key = UUID(int=7)
    value = [Colour.RED, Point(1, date(2026, 1, 2)), Model(key=key), namedtuple("Pair", "a b")(1, 2)]
    value += [
        numpy.array([[1, 2]]),
        numpy.int8(3),
        numpy.float64(0.5),
        numpy.str_("s"),
        OrderedDict({4: True}),
    ]
    record = ledger.get(ledger.append(signal([*value, Decimal("1.10")])))
    expected = [
        "red",
        {"x": 1, "on": "2026-01-02"},
        {"key": str(key)},
        [1, 2],
        [[1, 2]],
        3,
        0.5,
        "s",
        {"4": True},
    ]
    assert record.value == [*expected, 1.1]
    assert b",1.10]" in record.to_json()


LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (math.nan, "NaN"),
        (-math.inf, "-inf"),
        (Decimal("NaN"), "NaN"),
        (numpy.float32("nan"), "NaN"),
        (b"bytes", "type bytes"),
        ({1}, "type set"),
        ({(1, 2): 3}, "tuple"),
        ("\ud800", "surrogate"),
        (LOOP, "holds itself"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_json_cannot_hold_is_refused_by_name(ledger, value, words):
    with pytest.raises(whyledger.Refused, match=words) as refused:
        ledger.append([signal(), signal({"a/b": [0, value]})])
    assert refused.value.faults[0]["pointer"].startswith("/1/value/a~1b/1")
    assert refused.value.faults[0]["index"] == 1
    assert len(ledger.find()) == 0
