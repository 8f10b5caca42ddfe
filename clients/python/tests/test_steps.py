"""The decorator."""

import asyncio
from datetime import date

import pytest
import whyledger
from conftest import signal


def test_a_step_derives_its_result_from_the_signals_among_its_arguments(ledger):
    @ledger.step("agent:scorer", confidence=lambda total: total / 100, kind="synthesis", subjects="person:7")
    def add(first, others, *, named, scale=1):
        """Sums the parts.

        Not this line."""
        return scale * (first.day + sum(others) + named["a"][0])

    receipt, unstored, record = (
        ledger.append(signal(date(2026, 1, 1))),
        signal(2),
        ledger.get(ledger.append(signal(3))),
    )
    total = add(receipt, [unstored, 4, unstored], named={"a": (record,)}, scale=2)
    stored = ledger.get(total)
    assert (total.value, stored.value, stored.confidence, stored.rationale) == (
        24,
        24,
        0.24,
        "Sums the parts.",
    )
    assert stored.derived_from == [receipt.id, unstored.id, record.id]
    assert (stored.kind, stored.subjects, add.__name__) == ("synthesis", ["person:7"], "add")


def test_async_steps_run_together_and_nest(ledger):
    @ledger.step("tool:double", "Doubles")
    async def double(number):
        await asyncio.sleep(0)
        return 2 * number

    @ledger.step("tool:fan", "Doubles it thrice over", unwrap=False)
    async def fan(source):
        return await asyncio.gather(*(double(source) for _ in range(3)))

    result = asyncio.run(fan(signal(5)))
    assert [record.value for record in ledger.lineage(result)] == [[10, 10, 10], 5, 10, 10, 10]


def test_other_arguments_are_passed_as_they_are(ledger):
    notes = []
    notes.append(notes)
    assert ledger.step("tool:t", "Same")(lambda given: given is notes)(notes).value is True


def test_a_step_that_cannot_run_records_nothing(ledger):
    gone = ledger.append(signal())
    ledger.erase(gone, by="reviewer:privacy", reason="Asked", yes=True)
    step = ledger.step("tool:divider", "Divides")
    with pytest.raises(ZeroDivisionError):
        step(lambda number: 1 / number)(signal(0))
    with pytest.raises(whyledger.Invalid, match="erased"):
        step(lambda number: number)(ledger.get(gone))
    with pytest.raises(TypeError, match="generator"):
        step(lambda: (yield))
    with pytest.raises(TypeError, match="rationale"):
        ledger.step("tool:divider")(lambda: 1)
    assert len(ledger.find(producer="tool:divider")) == 0


def test_a_new_parent_is_stored_as_it_was_given(ledger):
    cv = signal({"years": 9})
    ledger.step("tool:taker", "Takes")(lambda given: given.pop("years"))(cv)
    assert ledger.get(cv).value == {"years": 9}


def test_a_frozendict_serves_as_an_argument_a_value_and_a_filter(ledger):
    labels = frozendict(team="a")

    @ledger.step("agent:scorer", "Passes it on", confidence=1, labels=labels)
    def echo(scores):
        assert scores == frozendict(cv=9) and isinstance(scores, frozendict)
        return scores

    cv = signal(9)
    result = ledger.get(echo(frozendict(cv=cv)))
    assert (result.value, list(result.derived_from)) == ({"cv": 9}, [cv.id])
    assert [record.id for record in ledger.find(label=labels)] == [result.id]
