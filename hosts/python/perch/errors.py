"""What the package raises, and its one warning."""

import itertools
import warnings


class PerchWarning(RuntimeWarning):
    """Perch cannot be used, so functions run as plain Numba."""


class DataLostError(RuntimeError):
    """The GPU failed while it held the only copy of some data."""


class UnusableError(Exception):
    """Why Perch cannot be used. It reaches the user only as a warning or in a report."""


_warnings = itertools.count()


def warn_once(what: str, cause: str, stacklevel: int = 1) -> None:
    if next(_warnings) == 0:
        warnings.warn(f"{what} runs as plain Numba: {cause}", PerchWarning, stacklevel=stacklevel + 1)
