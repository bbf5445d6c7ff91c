"""What `perch.jit` returns: Numba's dispatcher, so a call costs what it does in Numba."""

import ctypes
import functools
import time
from collections.abc import Callable
from typing import Any

import numba
from numba.core import compiler, typeinfer, types
from numba.core.registry import CPUDispatcher

from perch import device_call, pipeline, remarks
from perch.arrays import holds_device_array
from perch.disk_cache import DiskCache
from perch.job import Job
from perch.library import forever


class Dispatcher(CPUDispatcher):
    def __init__(
        self, py_func: Any, locals: Any = None, targetoptions: Any = None, pipeline_class: Any = None
    ) -> None:
        self._base_pipeline = pipeline_class or compiler.Compiler
        super().__init__(py_func, locals, targetoptions, pipeline.with_gate(self._base_pipeline, False))

    def wait(self, timeout: float | None = None) -> bool:
        """Waits until Perch has answered for each signature compiled so far. False if time ran out."""
        deadline = None if timeout is None else time.monotonic() + timeout
        return all(
            job.wait(None if deadline is None else max(deadline - time.monotonic(), 0))
            for job in self._jobs().values()
            if job
        )

    def report(self) -> dict[str, Any]:
        """Where the artifact came from, and which route each call took. It does not wait."""
        return remarks.report(self._jobs())

    def explain(self) -> str:
        """What became of each loop, by its Python line. It waits for Perch's answer."""
        self.wait()
        return remarks.explain(self.py_func.__qualname__, self._jobs())

    def _jobs(self) -> dict[str, Job | None]:
        return {
            f"({', '.join(map(str, signature))})": getattr(cres.library, "perch_job", None)
            for signature, cres in list(self.overloads.items())
        }

    # The rest overrides Numba's methods.

    def enable_caching(self) -> None:
        self._cache = DiskCache(self.py_func)
        self._compiler.pipeline_class = pipeline.with_gate(self._base_pipeline, True)

    def add_overload(self, cres: Any) -> None:
        if job := getattr(cres.library, "perch_job", None):
            job.attach()
        super().add_overload(cres)

    def _compile_for_args(self, *args: Any, **kws: Any) -> Any:
        """Numba has no type for a device array, so each call with one comes here."""
        if holds_device_array(args):
            return self._call_with_device_arrays
        return super()._compile_for_args(*args, **kws)

    def close_signatures(self) -> None:
        """With fixed signatures, Numba's last resort is an object-mode overload, a C function."""
        self.disable_compile()
        self._last_resort = _as_builtin(self._unmatched)  # Numba only borrows it.
        if codes := [types.pyobject._code] * len(self._compiler.pysig.parameters):
            self._insert(codes, self._last_resort, True)

    def _unmatched(self, *args: Any, **_: Any) -> Any:
        if holds_device_array(args):
            return self._call_with_device_arrays(*args)
        return self._explain_matching_error(*args)

    def _call_with_device_arrays(self, *args: Any) -> Any:
        return device_call.call(self._overload_for, args)

    def _overload_for(self, args: tuple[Any, ...]) -> Any:
        argument_types = tuple(map(self.typeof_pyval, args))
        if argument_types in self.overloads:
            return self.overloads[argument_types]
        if self._can_compile:
            entry = super()._compile_for_args(*args)
            return next(cres for cres in self.overloads.values() if cres.entry_point is entry)
        match = self.typingctx.resolve_overload(self, self.nopython_signatures, argument_types, {})
        return self.overloads[match.args] if match else self._explain_matching_error(*args)

    @classmethod
    def _rebuild(cls, **states: Any) -> Any:
        known = states["uuid"] in cls._memo
        rebuilt = super()._rebuild(**states)
        if not known and not states["can_compile"]:
            rebuilt.close_signatures()
        return rebuilt


def create(function: Any, signatures: Any, options: dict[str, Any]) -> Dispatcher:
    plain = numba.njit(**options | {"cache": False})(
        function
    )  # It checks the options, and fills in the rest.
    dispatcher = Dispatcher(function, plain.locals, plain.targetoptions, options.get("pipeline_class"))
    if options.get("cache"):
        dispatcher.enable_caching()
    if signatures is not None:
        with typeinfer.register_dispatcher(dispatcher):  # For recursion, since it has no name yet.
            for signature in signatures if isinstance(signatures, list) else [signatures]:
                dispatcher.compile(signature)
        dispatcher.close_signatures()
    return dispatcher


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


@functools.cache
def _call_self() -> _MethodDefinition:
    """PyObject_Call has just the parameters of a method with METH_VARARGS | METH_KEYWORDS."""
    return forever(
        _MethodDefinition(b"perch", ctypes.cast(ctypes.pythonapi.PyObject_Call, ctypes.c_void_p), 3)
    )


def _as_builtin(function: Callable[..., Any]) -> Any:
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    return prototype(("PyCFunction_NewEx", ctypes.pythonapi))(ctypes.addressof(_call_self()), function, None)
