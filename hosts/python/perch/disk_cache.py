"""Numba's `cache=True`, with the job's source stored beside the code. Numba keeps only optimised IR."""

import dataclasses
import uuid
from typing import Any

from numba.core import caching

from perch.job import Job

_FORMAT = 1  # Raise it when Source, Piece, Linked or the gate changes.

# A process that loads the code has almost certainly had the artifact before, and a hit takes about 1 ms.
# Unlike a compile, the load leaves no time in which it could arrive before the first call.
_HIT_SECONDS = 0.004


class _Storage(caching.CompileResultCacheImpl):
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"perch{_FORMAT}-{super().get_filename_base(fullname, abiflags)}"

    def reduce(self, cres: Any) -> Any:
        job = getattr(cres.library, "perch_job", None)
        return super().reduce(cres), job and job.source

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        code, source = payload
        cres = super().rebuild(target_context, code)
        if source:
            # The counters in their names are another process's, so here they may mean other functions.
            scope = uuid.uuid4().hex
            source.pieces = [dataclasses.replace(piece, scope=scope + piece.scope) for piece in source.pieces]
            if not source.parallel_lines:
                cres.library.perch_pieces = source.pieces
            job = cres.library.perch_job = Job(source, cres.library.codegen)
            job.attach()
            job.wait(_HIT_SECONDS)
        return cres


class DiskCache(caching.FunctionCache):
    _impl_class = _Storage
