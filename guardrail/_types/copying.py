"""A frozen record with some fields changed."""

from __future__ import annotations

from typing import TYPE_CHECKING

__all__ = ["changed"]

if TYPE_CHECKING:
    from dataclasses import replace as changed
else:

    def changed(record, /, **changes):
        """As `dataclasses.replace`, in a tenth of the time, for a record with no slots that derives nothing."""
        copy = object.__new__(type(record))
        vars(copy).update(vars(record), **changes)
        return copy
