"""The decorator that records a function's result."""

from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, overload
lazy import asyncio
lazy import inspect

from ._native import Record
from ._signal import SIGNALS, Signal
from .errors import Invalid

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def _unwrap(value: Any, found: dict[str, Any], within: frozenset[int] = frozenset()) -> Any:
    """`value` with each signal replaced by its value. A container without any stays the same object."""
    if isinstance(value, SIGNALS):
        if isinstance(value, Record) and (value.erased or value.hidden):
            raise Invalid(f"the value of {value.id!r} is erased or hidden, so no step can use it")
        found.setdefault(value.id, value)
        return value.value
    is_mapping = isinstance(value, (dict, frozendict))
    if not (is_mapping or isinstance(value, (list, tuple, set, frozenset))) or id(value) in within:
        return value
    old, within = list(value.values() if is_mapping else value), within | {id(value)}
    new = [_unwrap(item, found, within) for item in old]
    if all(a is b for a, b in zip(old, new, strict=True)):
        return value
    if is_mapping:
        return value | dict(zip(value, new, strict=True))
    return getattr(value, "_make", type(value))(new)


def _unstored(parents: dict[str, Any]) -> list[Signal[Any]]:
    return [one for one in parents.values() if isinstance(one, Signal) and not one.receipt]


class Step:
    """Makes a function return its result as a stored signal. See `Ledger.step`."""

    def __init__(
        self, append: Callable[[list[Signal[Any]]], object], unwrap: bool, members: dict[str, Any]
    ) -> None:
        self._append, self._unwrap, self._members = append, unwrap, members

    @overload
    def __call__[T](  # type: ignore[overload-overlap]
        self, function: Callable[..., Awaitable[T]]
    ) -> Callable[..., Coroutine[Any, Any, Signal[T]]]: ...
    @overload
    def __call__[T](self, function: Callable[..., T]) -> Callable[..., Signal[T]]: ...
    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a step has one result, so it cannot be a generator")
        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        members: dict[str, Any] = {"rationale": summary} | self._members
        if not members["rationale"]:
            raise TypeError("a step needs a rationale, or a docstring whose first line gives it")

        def prepare(arguments: Arguments, parents: dict[str, Any]) -> Arguments:
            values: Arguments = _unwrap(arguments, parents)
            return values if self._unwrap else arguments

        def record(result: Any, parents: dict[str, Any]) -> Signal[Any]:
            value = _unwrap(result, parents)
            own = {name: given(value) if callable(given) else given for name, given in members.items()}
            signal = Signal(value, derived_from=parents, **own)
            self._append([*_unstored(parents), signal])
            return signal

        # New parents are stored before the function can change their values.
        @wraps(function)
        def step(*args: Any, **kwargs: Any) -> Signal[Any]:
            parents: dict[str, Any] = {}
            args, kwargs = prepare((args, kwargs), parents)
            if new := _unstored(parents):
                self._append(new)
            return record(function(*args, **kwargs), parents)

        @wraps(function)
        async def async_step(*args: Any, **kwargs: Any) -> Signal[Any]:
            parents: dict[str, Any] = {}
            args, kwargs = prepare((args, kwargs), parents)
            if new := _unstored(parents):
                await asyncio.to_thread(self._append, new)
            return await asyncio.to_thread(record, await function(*args, **kwargs), parents)

        return async_step if inspect.iscoroutinefunction(function) else step
