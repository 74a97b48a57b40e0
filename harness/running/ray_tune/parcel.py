"""Carrying our own objects through Tune's configurations and results."""

from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Parcel(Generic[T]):
    """Tune copies, prints and keeps all that it is given. It can't see into this, and may keep it empty."""

    def __init__(self, content: T) -> None:
        self._content = [content]

    def take(self) -> T:
        return self._content.pop()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return "parcel"
