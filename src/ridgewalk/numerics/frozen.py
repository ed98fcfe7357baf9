"""Objects that cannot change once made, so that nothing derived from them can go stale."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np


class Frozen:
    """A base for frozen dataclasses that makes their arrays read-only too."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if type(value) is np.ndarray:
                value.setflags(write=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Frozen.__post_init__(self)  # unpickled arrays are writable again


class Columns(Frozen):
    """A frozen dataclass of arrays with one entry for each of some rows."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(column[index] for column in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        return self.join([self, other])

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:
    import functools

    class cached_property(functools.cached_property):
        """With read-only arrays, and without Python 3.11's lock, which all instances share."""

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            instance.__dict__[self.attrname] = value = self.func(instance)
            if type(value) is np.ndarray:
                value.setflags(write=False)
            return value
