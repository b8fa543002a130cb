"""Calling a hand-written entry point, so that a crash or a broken promise is named at its line."""

import contextlib
import ctypes
import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from uncann.acl import calls, executors
from uncann.acl.calls import Failure, report
from uncann.acl.operators import phase_one_entry
from uncann.acl.tensors import action
from uncann.base import status
from uncann.base.errors import UncannError
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Rule, Severity, Site
from uncann.diagnostics.source_lines import Place, shown
from uncann.sdk.codegen.prototypes import Parameter, Prototype, c_type
from uncann.sdk.kernels import layouts
from uncann.sdk.kernels.blocks import crash, native, still_running
from uncann.sdk.op_api.executors import Recording
from uncann.sdk.op_api.parameters import Entry, running
from uncann.sdk.projects import catalogue, layout
from uncann.sdk.projects.entry_points import reporting_build_errors
from uncann.sdk.projects.folders import Folder

_UNSET = 0xDEAD_DEAD_DEAD_DEAD
_TENSORS = ("aclTensor *", "aclTensorList *")

# While a hand-written phase two runs: its name, its caller, and the executors that it has run.
_phase_two: tuple[str, Place, list[int | None]] | None = None


def outputs_of(prototype: Prototype) -> list[Parameter]:
    """The tensors that are not const; or, where authors have made them all so or none, those with an output's name."""
    tensors = [each for each in prototype.parameters if each.c_type.removeprefix("const ") in _TENSORS]
    writable = [each for each in tensors if not each.c_type.startswith("const ")]
    if writable and len(writable) < len(tensors):
        return writable
    named = [each for each in tensors if re.search(r"^(out(put)?|y|result)\d*$|Out(Optional)?$|Ref$", each.name)]
    return named or (tensors[:1] if "Inplace" in prototype.name else tensors[-1:])


class _Function:
    def __init__(self, folder: Folder, name: str) -> None:
        assert folder.layer is not None
        self._folder, self._layer, self.name = folder, folder.layer, name
        written = folder.entries[name]
        self.site, self.prototype = Site(shown(written.site.file), written.site.line), written.prototype

    @contextlib.contextmanager
    def _in_folder(self) -> Iterator[None]:
        """Its launches go to its own project first, on the chip that this is for."""
        chosen, before, base = settings.current(), catalogue.near, self._folder.installation.base
        others = (each for each in self._layer.others if layout.is_project(each))
        catalogue.base = base
        catalogue.near = [lambda: self._folder, *(functools.partial(catalogue.at_path, base, each) for each in others)]
        with contextlib.suppress(UncannError):  # the layer may refuse the chip itself
            chosen = next((replace(chosen, soc=each.chip) for each in self._folder.definitions), chosen)
        try:
            with settings.using(chosen):
                yield
        finally:
            catalogue.near = before

    def call(self, arguments: Sequence[Any], timeout: float) -> int:
        with reporting_build_errors(self._layer.builder):
            runner, body = self._layer.addresses(self.name)
        assert self.prototype is not None
        name, place, block = calls.name, calls.place, layouts.Block(seconds_left=timeout)
        texts = [
            ctypes.create_string_buffer(os.fsencode(each)) if isinstance(each, str) else None for each in arguments
        ]
        cells = [ctypes.c_int32()] + [
            c_type(parameter.c_type)(each if text is None else ctypes.addressof(text))
            for parameter, each, text in zip(self.prototype.parameters, arguments, texts, strict=True)
        ]
        places = (ctypes.c_size_t * len(cells))(*map(ctypes.addressof, cells))
        errors = settings.current().reporter.failures
        try:
            with self._in_folder():
                native(runner, body, ctypes.addressof(places))(block)
        finally:
            calls.name, calls.place = name, place
        if block.signal:
            rule, message, site = crash(block, still_running(timeout))
            if rule is Rule.TIMEOUT or errors == settings.current().reporter.failures:  # or it is named already
                has_asked = calls.phase_one and running.entry is not None and running.entry.has_asked_for_data
                hint = "; an intermediate tensor has no data in phase one, which only records" if has_asked else ""
                report(rule, Severity.ERROR, f"{name} {message}{hint}", site or self.site)
            raise Failure(status.ACLNN_ERR_INNER, message)
        return int(cells[0].value)


def _check_results(function: _Function, entry: Entry, size: int, handle: int) -> None:
    """Of a phase one that says that it has succeeded."""

    def fail(message: str, where: Place, code: int = status.ACLNN_ERR_INNER) -> None:
        finding = report(Rule.OP_API, Severity.ERROR, f"{function.name} {message}", where)
        for made, _ in entry.created:
            if made in executors.executors.live:
                executors.executors.remove("executor", made)
        raise Failure(code, str(finding))

    planned = executors.executors.live.get(handle)
    if planned is None or (isinstance(planned.call, Recording) and planned.call.released_at is None):
        message = "succeeds without releasing its executor; call ReleaseTo(executor) before each such return"
        fail(
            message, entry.created[-1][1] if entry.created else function.site, status.ACLNN_ERR_INNER_NOT_TRANS_EXECUTOR
        )
    assert planned is not None
    if size == _UNSET or size < planned.call.workspace_size:
        given = "never sets *workspaceSize" if size == _UNSET else f"sets *workspaceSize to {size}"
        message = (
            f"{given}, and its passes need {planned.call.workspace_size} bytes; ask the executor after the last pass"
        )
        fail(message, getattr(planned.call, "released_at", None) or function.site)
    executors.executors.origins[handle] = calls.place


def _first(function: _Function) -> Callable[..., Any]:
    def check(*given: Any) -> tuple[int, int | None, int]:
        assert function.prototype is not None
        entry = Entry(function.name.removesuffix("GetWorkspaceSize"), is_watched=True)
        outputs = outputs_of(function.prototype)
        for parameter, each in zip(function.prototype.parameters, given, strict=False):
            kind = parameter.c_type.removeprefix("const ")
            entry.has_switches |= kind in ("bool", "aclBoolArray *")
            if kind in _TENSORS:
                entry.add(parameter.name, each, is_output=parameter in outputs)
        size, handle = ctypes.c_uint64(_UNSET), ctypes.c_uint64(_UNSET)
        outer, running.entry, calls.phase_one = (running.entry, calls.phase_one), entry, function.name
        try:
            code = function.call([*given, *map(ctypes.addressof, (size, handle))], settings.current().timeout)
        finally:
            running.entry, calls.phase_one = outer
        if code:
            return 0, None, code
        _check_results(function, entry, size.value, handle.value)
        return size.value, handle.value, status.ACL_SUCCESS

    check.__name__ = function.name
    return phase_one_entry(check)


def _second(function: _Function, on_call: Callable[[], object]) -> Callable[..., Any]:
    def launch(workspace: int | None, size: int, executor: int | None, stream: int | None) -> int:
        global _phase_two
        planned, ran = executors.executors.get("executor", executor), list[int | None]()
        on_call()
        outer, _phase_two = _phase_two, (function.name, calls.place, ran)
        try:
            code = function.call([workspace, size, executor, stream], 0)  # each kernel has a limit of its own
        finally:
            _phase_two = outer
        if not code and isinstance(planned.call, Recording) and executor not in ran:
            message = f"{function.name} succeeds without running its executor; return CommonOpExecutorRun(...)"
            report(Rule.OP_API, Severity.ERROR, message, function.site)
        return code

    launch.__name__ = function.name
    return action(launch)


def function(folder: Folder, name: str, on_call: Callable[[], object] = lambda: None) -> Callable[..., Any]:
    """As `uncann.acl` would have it."""
    own = _Function(folder, name)
    return _first(own) if folder.entries[name].is_phase_one else _second(own, on_call)


# What C++ asks.


def run(workspace: int | None, size: int, executor: int | None, stream: int | None) -> None:
    """CommonOpExecutorRun. What is wrong with its arguments is the program's fault."""
    call = executors.executors.get("executor", executor).call
    calls.name = call.name
    if _phase_two is not None:
        calls.name, calls.place, ran = _phase_two
        ran.append(executor)
    assert executor is not None
    if isinstance(call, Recording) and call.failure is not None:
        executors.executors.remove("executor", executor)
        raise call.failure
    executors.run(workspace, int(size), executor, stream)


def describe(name: str, inputs: list[Any], outputs: list[Any]) -> None:
    """L2_DFX_PHASE_1. It tells which tensors are outputs, and names them all for a layer that is linked directly."""
    told = Entry(name, has_switches=True)
    for is_output, (names, *handles) in enumerate((inputs, outputs)):
        for label, handle in zip(names.split(","), handles, strict=False):
            if handle is not None:
                told.add(label.strip(), handle, is_output=bool(is_output))
    if running.entry is not None and running.entry.is_watched:
        running.entry.outputs = told.outputs or running.entry.outputs
    else:
        running.entry = told


def log(file: str, line: int, level: str, text: str) -> None:
    message = f"{shown(file)}:{line}: logged {level}: {text}"
    settings.current().reporter.log(message)
    if level == "error":
        calls.remember(message)
