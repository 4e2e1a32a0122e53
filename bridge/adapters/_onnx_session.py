"""`InferenceSession`, after that of Python's onnxruntime."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple, Self

import numpy as np

from bridge.adapters import _onnx_runtime as runtime
from bridge.adapters._library import Input, as_numbers, destination_for
from bridge.buffers import nesting
from bridge.core import javascript
from bridge.core.errors import BackendUnavailable, BridgeError, DeviceLost, warn_caller
from bridge.core.waiting import Steps, block_on, require_blocking, wait_for

Providers = Sequence[str | tuple[str, Mapping[str, Any]]] | None

_FULL_NAMES = {"wasm": "CPUExecutionProvider", "webgpu": "WebGpuExecutionProvider"}
_SHORT_NAMES = {"cpu": "wasm"} | {
    name.lower(): short for short, full in _FULL_NAMES.items() for name in (short, full)
}
_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}


class NodeArg(NamedTuple):
    """A model's input or output. In `shape`, a string or None is a free size."""

    name: str
    type: str
    shape: list[int | str | None]


def _node_arg(entry: dict[str, Any]) -> NodeArg:
    kind = entry.get("type")
    sizes = [None if size in (-1, "") else size for size in entry.get("shape", [])]
    return NodeArg(
        entry["name"], f"tensor({_ONNX_TYPE_NAMES.get(kind, kind)})" if kind else "other", sizes
    )


def _usable(providers: Providers, library: runtime.Ort) -> list[dict[str, Any]]:
    """Like onnxruntime, this skips a provider that is missing if another is listed."""
    usable, problems = [], []
    for provider in [providers] if isinstance(providers, str) else providers or ["wasm"]:
        name, options = (provider, {}) if isinstance(provider, str) else provider
        short = _SHORT_NAMES.get(name.lower())
        if short is None:
            problems.append(f"There is no provider {name!r}; there are {[*_FULL_NAMES]}.")
        elif short == "webgpu" and library.gpu() is None:
            problems.append(f"The provider {name!r} has no GPU. {library.gpu_absence}")
        else:
            usable.append({**options, "name": short})
    if not usable:
        raise BackendUnavailable(" ".join(problems))
    for problem in problems:
        warn_caller(UserWarning(problem))
    return usable


def _model_bytes(source: Any) -> Steps[Any]:
    from pyodide.ffi import JsException

    if isinstance(source, bytes | bytearray | memoryview):
        return runtime.off_heap(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"A model is a path, bytes or a URL, not a {type(source).__name__}.")
    if not isinstance(source, str) or os.path.exists(source):
        with open(source, "rb") as file:
            return runtime.off_heap(file.read())
    try:
        return (yield javascript.module("ort").download(source))
    except JsException as error:
        raise FileNotFoundError(
            f"The model {source!r} is no file, and could not be fetched. {error.message}"
        ) from None


def _check_shape(declared: NodeArg, shape: tuple[int, ...]) -> None:
    # A scalar cannot be told from an input of unknown rank, so ORT checks those.
    fits = len(shape) == len(declared.shape) and all(
        not isinstance(wanted, int) or wanted == size
        for wanted, size in zip(declared.shape, shape, strict=True)
    )
    if declared.shape and not fits:
        raise ValueError(
            f"The input {declared.name!r} must have the shape {declared.shape}, not {list(shape)}."
        )


class InferenceSession:
    """An ONNX model, from a path, bytes or a URL.

    providers: "wasm" (the default) or "webgpu", or onnxruntime's names for them, best first. Each
        may be a pair of the name and its options.
    options: further `SessionOptions` of ONNX Runtime Web.
    """

    _session: Any = None

    def __init__(
        self, source: Any, providers: Providers = None, *, options: Mapping[str, Any] | None = None
    ) -> None:
        runtime.current()
        require_blocking("Loading a model must wait", "Use `await InferenceSession.create(...)`.")
        block_on(self._load(source, providers, options or {}))

    @classmethod
    async def create(
        cls, source: Any, providers: Providers = None, *, options: Mapping[str, Any] | None = None
    ) -> Self:
        """The constructor, awaited. It needs no JSPI."""
        session = cls.__new__(cls)
        await wait_for(session._load(source, providers, options or {}))
        return session

    def _load(self, source: Any, providers: Providers, options: Mapping[str, Any]) -> Steps[None]:
        library = self._library = runtime.current()
        usable = _usable(providers, library)
        self._providers = [provider["name"] for provider in usable]
        self._gpu = library.gpu() if self._providers[0] == "webgpu" else None
        self._check_device()
        title = f"The model {os.fspath(source)!r}" if isinstance(source, str | os.PathLike) else ""
        model = yield from _model_bytes(source)
        settings = {**options, "executionProviders": usable}
        if self._gpu is not None:
            settings["preferredOutputLocation"] = "gpu-buffer"
        outputs = yield from self._open(model, settings, title or "The model")
        resident = [x["name"] for x in outputs if x.get("type") in runtime.GPU_TYPES]
        if self._gpu is not None and len(resident) < len(outputs):
            # Only a loaded model tells which outputs have a type that cannot stay on the GPU.
            self.release()
            settings["preferredOutputLocation"] = dict.fromkeys(resident, "gpu-buffer")
            yield from self._open(model, settings, title or "The model")

    def _open(self, model: Any, settings: dict[str, Any], title: str) -> Steps[list[Any]]:
        from pyodide.ffi import JsException

        js = self._library.js
        try:
            self._session = yield js.create(model, json.dumps(settings))
        except JsException as error:
            raise ValueError(f"{title} is damaged or unsupported. {error.message}") from None
        inputs, outputs = json.loads(js.describe(self._session))
        self._input_types = {entry["name"]: entry.get("type") for entry in inputs}
        self._inputs, self._outputs = list(map(_node_arg, inputs)), list(map(_node_arg, outputs))
        return list(outputs)

    def _check_device(self) -> None:
        if self._gpu is not None and self._gpu.lost:
            raise DeviceLost(f"The GPU device of ONNX Runtime was lost: {self._gpu.lost}")

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_providers(self) -> list[str]:
        return [_FULL_NAMES[name] for name in dict.fromkeys([*self._providers, "wasm"])]

    def _check_names(self, output_names: Sequence[str] | None, feed: Mapping[str, Any]) -> Any:
        inputs, outputs = list(self._input_types), [output.name for output in self._outputs]
        if isinstance(output_names, str) or not isinstance(feed, Mapping):
            raise TypeError("run takes a list of output names or None, and a dict of inputs.")
        if missing := [name for name in inputs if name not in feed]:
            raise ValueError(f"Required inputs ({missing}) are missing from the feed ({[*feed]}).")
        for kind, given, known in (("input", feed, inputs), ("output", output_names, outputs)):
            if unknown := [name for name in given or () if name not in known]:
                raise ValueError(f"The model has no {kind} {unknown[0]!r}; it has {known}.")
        return list(output_names or outputs)

    def _input(self, declared: NodeArg, value: Any) -> Input:
        name, kind = declared.name, self._input_types[declared.name]
        if kind in (None, "int4", "uint4"):
            raise TypeError(f"The input {name!r} is a {declared.type}, which has no dtype.")
        array = np.asarray(value, str) if kind == "string" else as_numbers(value)
        _check_shape(declared, array.shape)
        return array, array.dtype if kind == "string" else np.dtype(kind), f"The input {name!r}"

    def _run(
        self, output_names: Sequence[str] | None, feed: Mapping[str, Any], destination: str | None
    ) -> Steps[list[Any]]:
        from pyodide.ffi import JsException

        if self._session is None:
            raise ValueError("This InferenceSession was released.")
        self._check_device()
        library, session, names = (
            self._library,
            self._session,
            self._check_names(output_names, feed),
        )
        inputs = [self._input(declared, feed[declared.name]) for declared in self._inputs]
        destination = destination_for(destination, inputs)
        with closing(library.js.scope()) as scope:
            tensors = yield from library.tensors_of(scope, inputs, self._gpu is not None)
            feeds = dict(zip(self._input_types, tensors, strict=True))
            arguments = (nesting.to_javascript(x, lambda item: item) for x in (feeds, names))
            stream = self._gpu and self._gpu.resident.js
            try:
                outputs = yield library.js.run(scope, stream, session, *arguments)
            except JsException as error:
                self._check_device()
                shapes = {name: list(np.shape(feed[name])) for name in feeds}
                raise BridgeError(f"The model failed on {shapes}. {error.message}") from None
            return (yield from library.to_arrays(outputs, destination, True))

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        *,
        device: str | None = None,
    ) -> list[Any]:
        """The named outputs, or all: ndarrays, or GPUArrays if one went in or `device="gpu"`.

        An input is converted to the model's type, and raises `ValueError` if a value would change.
        """
        require_blocking("Running a model must wait", "Use `await model.arun(...)`.")
        return block_on(self._run(output_names, input_feed, device))

    async def arun(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        *,
        device: str | None = None,
    ) -> list[Any]:
        """`run`, awaited. It needs no JSPI, and several may be under way at once."""
        return await wait_for(self._run(output_names, input_feed, device))

    def release(self) -> None:
        """Free the model, once the runs under way have ended. Dropping it does so too."""
        session, self._session = self._session, None
        if session is not None:
            self._library.js.release(session)

    __del__ = release
