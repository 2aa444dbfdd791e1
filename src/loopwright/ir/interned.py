"""Immutable objects that exist once per value, so that `is` compares them."""

from __future__ import annotations

from typing import Any, ClassVar, Self


class Interned:
    """A subclass lists its fields in `__slots__`, and its `__new__` returns `cls.intern(*fields)`."""

    __slots__: tuple[str, ...] = ()
    _instances: ClassVar[dict[tuple[Any, ...], Any]]

    def __init_subclass__(cls) -> None:
        cls._instances = {}

    @classmethod
    def intern(cls, *fields: Any) -> Self:
        found: Self | None = cls._instances.get(fields)
        if found is not None:
            return found
        made = object.__new__(cls)
        for name, field in zip(cls.__slots__, fields):
            setattr(made, name, field)
        winner: Self = cls._instances.setdefault(fields, made)  # atomic, so racing threads agree
        return winner

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).intern, tuple(getattr(self, name) for name in self.__slots__)
