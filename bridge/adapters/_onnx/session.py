"""`InferenceSession`, after that of Python's onnxruntime."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple, Self

import numpy as np

from bridge.adapters._library.tensors import Input, as_numbers, destination_for
from bridge.adapters._onnx import arguments, files, graph, runtime
from bridge.adapters._onnx.arguments import PROVIDER_NAMES, Providers
from bridge.adapters._onnx.files import Source
from bridge.buffers import nesting
from bridge.core.errors import BackendUnavailable, BridgeError, DeviceLost
from bridge.core.waiting import Steps, block_on, promised, require_blocking, wait_for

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


def _in_javascript(value: list[Any] | dict[str, Any]) -> Any:
    return nesting.to_javascript(value, lambda item: item)


def _setting_at_fault(js: Any, settings: dict[str, Any], message: str) -> Steps[str | None]:
    """ORT refuses a setting as it does a model, so each is tried on a model that is sound."""
    from pyodide.ffi import JsException

    for key, value in settings.items():
        alone = json.dumps({"executionProviders": ["wasm"], key: value})
        try:
            model = runtime.off_heap(graph.matmul("float32"))
            js.release((yield promised(js, "create", model, alone)))
        except JsException as error:
            if error.message == message:
                return "providers" if key == "executionProviders" else f"{key!r} in options"
    return None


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


def _check_byte_order_marks(inputs: list[Input], results: list[Any]) -> None:
    """ORT drops U+FEFF from the start of an output string of over 16 bytes."""
    texts = [(x, what) for array, dtype, what in inputs if dtype.kind == "O" for x in array.ravel()]
    if marked := {x.encode()[3:17]: what for x, what in texts if x.startswith("\ufeff")}:
        starts = (x.encode()[:14] for array in results if array.dtype == object for x in array.flat)
        if what := next((marked[x] for x in starts if len(x) == 14 and x in marked), None):
            raise ValueError(f"{what} starts with U+FEFF, which ONNX Runtime Web drops. Strip it.")


class InferenceSession:
    """An ONNX model, from a path, bytes or a URL.

    providers: "wasm" (the default) or "webgpu", or onnxruntime's names for them, best first. Each
        may be a pair of the name and its options.
    options: further `SessionOptions` of ONNX Runtime Web.
    external_data: bytes, a path or a URL for each external data file, by its name in the model.
        Those that are left out are found beside the model.
    """

    _session: Any = None

    def __init__(
        self,
        source: Source,
        providers: Providers = None,
        *,
        options: Mapping[str, Any] | None = None,
        external_data: Mapping[str, Source] | None = None,
    ) -> None:
        runtime.current()
        require_blocking("Loading a model must wait", "Use `await InferenceSession.create(...)`.")
        block_on(self._load(source, providers, options, external_data))

    @classmethod
    async def create(
        cls,
        source: Source,
        providers: Providers = None,
        *,
        options: Mapping[str, Any] | None = None,
        external_data: Mapping[str, Source] | None = None,
    ) -> Self:
        """The constructor, awaited. It needs no JSPI."""
        session = cls.__new__(cls)
        await wait_for(session._load(source, providers, options, external_data))
        return session

    def _load(
        self, source: Source, providers: Providers, options: Any, external_data: Any
    ) -> Steps[None]:
        library = self._library = runtime.current()
        files.check_source(source, "source")
        settings = arguments.session_options(options)
        given = arguments.external_sources(external_data)
        settings["executionProviders"] = arguments.usable_providers(providers, library)
        self._providers = [provider["name"] for provider in settings["executionProviders"]]
        gpu = self._gpu = library.gpu() if self._providers[0] == "webgpu" else None
        self._check_device()
        title = files.title_of(source)
        mounted = settings.get("externalData") or []
        model, outline, data = yield from files.load(source, given, mounted)
        self._optional_inputs = outline.optional_inputs
        self._lacks_float16 = bool(
            gpu and outline.has_float16 and not gpu.js.device.features.has("shader-f16")
        )
        if gpu is None:
            settings["enableGraphCapture"] = False
        else:
            settings["preferredOutputLocation"] = "gpu-buffer"
        yield from self._open(model, data, settings, title)
        resident = [name for name, kind in self._output_types.items() if kind in runtime.GPU_TYPES]
        on_cpu = any(x.get("type") not in runtime.GPU_TYPES for x in self._feedable.values())
        uncapturable = on_cpu and settings.get("enableGraphCapture")
        if gpu is not None and (len(resident) < len(self._outputs) or uncapturable):
            # Only a loaded model tells which of its types cannot stay on the GPU.
            self.release()
            settings["preferredOutputLocation"] = dict.fromkeys(resident, "gpu-buffer")
            settings["enableGraphCapture"] = False
            yield from self._open(model, data, settings, title)

    def _open(
        self, model: Any, data: dict[str, Any], settings: dict[str, Any], title: str
    ) -> Steps[None]:
        from pyodide.ffi import JsException

        js = self._library.js
        initializers = json.dumps([(x["name"], x["tag_at"]) for x in self._optional_inputs])
        try:
            self._session = yield promised(
                js, "create", model, json.dumps(settings), initializers, _in_javascript(data)
            )
        except JsException as error:
            fault = yield from _setting_at_fault(js, settings, error.message)
            problem = f"{fault} is not valid" if fault else f"{title} is damaged or unsupported"
            raise ValueError(f"{problem}. {self._with_cause(error.message)}") from None
        self._session.likelyToFail = self._lacks_float16
        inputs, outputs = json.loads(js.describe(self._session))
        if inputs is None:
            self.release()
            raise BackendUnavailable(
                f"InferenceSession needs ORT's inputMetadata.{runtime.age_of(js.ort)}"
            )
        self._feedable = {entry["name"]: entry for entry in [*inputs, *self._optional_inputs]}
        self._output_types = {entry["name"]: entry.get("type") for entry in outputs}
        self._inputs, self._outputs = list(map(_node_arg, inputs)), list(map(_node_arg, outputs))

    def _with_cause(self, message: str) -> str:
        if self._lacks_float16 and re.search(r"\bf16\b|Pipeline|ShaderModule", message):
            return (
                "It computes in float16, but the GPU device lacks the feature 'shader-f16'. "
                'Use providers=["wasm"], or a float32 model.'
            )
        if "No Op registered" in message:
            message += ". ORT's /webgpu bundle lacks some operators that its default bundle has."
        return message + runtime.age_of(self._library.js.ort)

    def _check_device(self) -> None:
        if self._gpu is not None and self._gpu.lost:
            raise DeviceLost(f"The GPU device of ONNX Runtime was lost: {self._gpu.lost}")

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_providers(self) -> list[str]:
        return [PROVIDER_NAMES[name] for name in dict.fromkeys([*self._providers, "wasm"])]

    def _check_names(self, output_names: Any, feed: Any) -> list[str]:
        inputs, outputs = list(self._feedable), list(self._output_types)
        if isinstance(output_names, str) or not isinstance(output_names, Iterable | None):
            raise TypeError(f"output_names is a list of output names or None: {output_names!r:.60}")
        if not isinstance(feed, Mapping):
            raise TypeError(f"input_feed must be a dict of inputs, not a {type(feed).__name__}.")
        if missing := [x.name for x in self._inputs if x.name not in feed]:
            raise ValueError(f"Required inputs ({missing}) are missing from the feed ({[*feed]}).")
        names = list(() if output_names is None else output_names) or outputs
        for kind, given, known in (("input", feed, inputs), ("output", names, outputs)):
            if unknown := [name for name in given if name not in known]:
                raise ValueError(f"The model has no {kind} {unknown[0]!r}; it has {known}.")
        return names

    def _input(self, entry: dict[str, Any], value: Any) -> Input:
        what, kind = f"The input {entry['name']!r}", entry.get("type")
        if kind in (None, "int4", "uint4"):
            raise TypeError(
                f"{what} is {kind or 'no tensor'}, which cannot be fed from an array. "
                "Export the model with an ordinary tensor in its place."
            )
        array = arguments.as_strings(value, what) if kind == "string" else as_numbers(value, what)
        _check_shape(_node_arg(entry), array.shape)
        return array, array.dtype if kind == "string" else np.dtype(kind), what

    def _failure(self, message: str, names: list[str], shapes: dict[str, Any]) -> BridgeError:
        others = [name for name in names if self._output_types[name] is None]
        if others and "output tensor data" in message:
            tensors = [name for name, kind in self._output_types.items() if kind]
            return BridgeError(
                f"ONNX Runtime Web returns only tensors, and no sequence or map such as {others}. "
                f"Ask only for the outputs {tensors}, or export the model without such outputs: "
                'skl2onnx takes options={"zipmap": False}.'
            )
        return BridgeError(f"The model failed on {shapes}. {self._with_cause(message)}")

    def _run(
        self, output_names: Sequence[str] | None, feed: Mapping[str, Any], destination: str | None
    ) -> Steps[list[Any]]:
        from pyodide.ffi import JsException

        library, session = self._library, self._session
        if session is None:
            raise ValueError("This InferenceSession was released.")
        self._check_device()
        names = self._check_names(output_names, feed)
        fed = {x: self._input(entry, feed[x]) for x, entry in self._feedable.items() if x in feed}
        inputs = list(fed.values())
        destination = destination_for(destination, inputs)
        with closing(library.js.scope()) as scope:
            tensors = yield from library.tensors_of(scope, inputs, self._gpu is not None)
            feeds = _in_javascript(dict(zip(fed, tensors, strict=True)))
            stream = self._gpu and self._gpu.queue.js
            try:
                outputs = yield promised(
                    library.js, "run", scope, stream, session, feeds, _in_javascript(names)
                )
            except JsException as error:
                self._check_device()
                shapes = {name: list(array.shape) for name, (array, *_) in fed.items()}
                raise self._failure(error.message, names, shapes) from None
            results = yield from library.to_arrays(outputs, destination, True)
        _check_byte_order_marks(inputs, results)
        return results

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

    def __del__(self) -> None:
        self.release()
