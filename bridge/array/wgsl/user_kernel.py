"""`wgsl_kernel`: a user's WGSL body, with its bindings and entry point generated."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bridge.array import operands
from bridge.array.caching import cached
from bridge.array.exchange import current_gpu
from bridge.array.gpu_array import GPUArray
from bridge.array.wgsl import user_code
from bridge.buffers.from_js import with_own_dtypes
from bridge.core.arguments import as_dtype, as_shape
from bridge.core.dtypes import FLOAT32, INT32, UINT32, DType, Shape
from bridge.devices.webgpu.kernels.elements import ELEMENTS
from bridge.devices.webgpu.shader import Dispatch, Shader, constants, shader
from bridge.devices.webgpu.uniforms import struct
from bridge.graph import building, nodes
from bridge.graph.graph import Graph
from bridge.graph.operations import Kind, Operation
from bridge.graph.views import View

Declared = str | Sequence[str] | Mapping[str, Any]

_DTYPES = (FLOAT32, INT32, UINT32)
_GIVEN_NAMES = ("id", "i", "local_id", "group_id", "grid")
# What shaders/arrays/user_kernel.wgsl has room for.
_MAX_ARGUMENTS, _MAX_AXES = 32, 8


def _check_dtype(name: str, dtype: DType) -> DType:
    if dtype not in _DTYPES:
        raise TypeError(f"{name} is {dtype}, but a kernel takes float32, int32 and uint32.")
    return dtype


def _declare(declared: Declared, argument: str) -> dict[str, DType | None]:
    names = user_code.read_names(declared, argument)
    if not isinstance(declared, Mapping):
        return dict.fromkeys(names)
    return {name: _check_dtype(name, as_dtype(declared[name], name)) for name in names}


def _three(sizes: Any, what: str, least: int) -> Shape:
    given = as_shape(sizes, what)
    if not 1 <= len(given) <= 3 or not least <= min(given) <= max(given) < 2**31:
        raise ValueError(f"{what} must be one to three sizes from {least} up, not {sizes!r}.")
    return (*given, 1, 1)[:3]


def _as_value(value: Any, dtype: DType | None) -> Any:
    """A scalar on the GPU is converted as one of NumPy's would be."""
    if not (isinstance(value, GPUArray) and value._is_scalar):
        return value
    if value.dtype.kind == "f":
        return value.astype(FLOAT32, copy=False)
    return value if dtype is None else value.astype(dtype, copy=False)


def _input(graph: Graph, name: str, value: Any, dtype: DType | None) -> View | np.ndarray:
    """A contiguous array at the start of its buffer, or a 0-d ndarray for a scalar."""
    if isinstance(value, int | float | np.generic):
        usual = (
            FLOAT32 if isinstance(value, float | np.floating) else getattr(value, "dtype", INT32)
        )
        kind = _check_dtype(name, usual if dtype is None else dtype)
        if kind.kind != "f" and value != int(value):
            raise TypeError(f"{name} is declared as {kind}, but is {value!r}.")
        return np.array(np.asarray(value).item(), kind)
    array = value if isinstance(value, GPUArray) else np.asarray(with_own_dtypes(value))
    if _check_dtype(name, array.dtype) != (array.dtype if dtype is None else dtype):
        raise TypeError(f"{name} is declared as {dtype}, but is {array.dtype}.")
    view = (
        array._view() if isinstance(array, GPUArray) else operands.send(graph, array, array.dtype)
    )
    return view if view.is_contiguous and not view.offset else building.copy(view)


def _argument_words(value: Any) -> list[int]:
    """A scalar's own word comes with each launch."""
    size, shape = (value.size, value.shape) if isinstance(value, View) else (0, ())
    padded = (*shape, *[1] * _MAX_AXES)[:_MAX_AXES]
    return struct("arrays/user_kernel", "BridgeArgument").pack(word=size, shape=padded)


class WgslKernel:
    """What `wgsl_kernel` returns."""

    def __init__(
        self, body: str, inputs: Declared, outputs: Declared, workgroup_size: Any, header: str
    ) -> None:
        self._inputs, self._outputs = _declare(inputs, "inputs"), _declare(outputs, "outputs")
        self._names = user_code.read_names([*self._inputs, *self._outputs], "inputs", _GIVEN_NAMES)
        if not self._outputs or len(self._names) > _MAX_ARGUMENTS:
            raise ValueError(
                f"A kernel has one output at least, and {_MAX_ARGUMENTS} names at most."
            )
        self._workgroup = _three(workgroup_size, "workgroup_size", 1)
        defined_at = user_code.origin()
        self._body = user_code.marked(user_code.require_text(body, "body"), "body", defined_at)
        self._header = user_code.require_text(header, "header") and user_code.marked(
            header, "header", defined_at
        )
        # A barrier must be reached by the whole workgroup, so no thread may be sent home early.
        self._guarded = not user_code.calls_collective(body, header)
        self._arrays_by_use = user_code.used_as_arrays(body)
        self._shaders: dict[tuple[tuple[DType, int], ...], Shader] = {}
        self._cached = cached(self._call)

    def _source(self, kinds: Sequence[tuple[DType, int]]) -> str:
        """`kinds` has each argument's dtype and rank, which is -1 for a scalar."""
        bindings: list[str] = []
        prologue = ["if (any(id >= grid)) { return; }"] * self._guarded
        for number, (name, (dtype, ndim)) in enumerate(zip(self._names, kinds, strict=True)):
            element, facts = ELEMENTS[dtype].type, f"bridge_parameters.arguments[{number}]"
            if ndim < 0:
                prologue.append(f"let {name} = bitcast<{element}>({facts}.word);")
                continue
            access = "read_write" if name in self._outputs else "read"
            place = f"@group(0) @binding({len(bindings) + 1})"
            if not ndim and name in self._inputs and name not in self._arrays_by_use:
                # Under `jit`, that is how a NumPy scalar arrives.
                bindings.append(f"{place} var<storage, read> bridge_{number}: array<{element}>;")
                prologue.append(f"let {name} = bridge_{number}[0];")
                continue
            bindings.append(f"{place} var<storage, {access}> {name}: array<{element}>;")
            prologue.append(f"let {name}_size = {facts}.word;")
            if 0 < ndim <= _MAX_AXES:
                sizes = ", ".join(f"{facts}.shape[{axis // 4}][{axis % 4}]" for axis in range(ndim))
                prologue.append(f"let {name}_shape = array({sizes});")
        x, y, z = self._workgroup
        parameters = "id: vec3u, i: u32, local_id: vec3u, group_id: vec3u, grid: vec3u"
        function = f"fn bridge_body({parameters}) {{\n{' '.join(prologue)} {{{self._body}}} }}"
        sizes_declared = constants(BRIDGE_X=x, BRIDGE_Y=y, BRIDGE_Z=z)
        # The header may have directives, such as `enable`, which must come first.
        return "\n".join(
            [self._header, sizes_declared, shader("arrays/user_kernel"), *bindings, function]
        )

    def _dispatch(self, graph: Graph, values: Sequence[Any], grid: Shape) -> Dispatch:
        gpu: Any = graph.device
        limits = gpu.limits
        arrays = sum(isinstance(value, View) for value in values)
        groups = tuple(-(-n // side) for n, side in zip(grid, self._workgroup, strict=True))
        for amount, limit in (
            (arrays, "maxStorageBuffersPerShaderStage"),
            (math.prod(self._workgroup), "maxComputeInvocationsPerWorkgroup"),
        ):
            if amount > limits[limit]:
                raise ValueError(f"The kernel needs {amount}, but {limit} is {limits[limit]}.")
        uniform = struct("arrays/user_kernel", "BridgeParameters")
        words = uniform.pack(
            first_group=0,
            width=grid[0],
            height=grid[1],
            depth=grid[2],
            arguments=[word for value in values for word in _argument_words(value)],
        )
        kinds = tuple((x.dtype, len(x.shape) if isinstance(x, View) else -1) for x in values)
        if kinds not in self._shaders:
            writes = len(self._outputs)
            self._shaders[kinds] = Shader(
                self._source(kinds), arrays - writes, writes, is_users=True
            )
        pitch = struct("arrays/user_kernel", "BridgeArgument").size
        places = [
            uniform.place_of("arguments") + pitch * number
            for number, value in enumerate(values)
            if not isinstance(value, View)
        ]
        scalars = tuple((place, word) for word, place in enumerate(places))
        # What the body does is unknown. This is a guess at a few lines.
        seconds = math.prod(grid) * gpu.scheduler.seconds_for(arrays, 16)
        code, count = self._shaders[kinds], math.prod(groups)
        return Dispatch(code, tuple(words), count, seconds, label="wgsl_kernel", scalars=scalars)

    def _new_outputs(self, graph: Graph, inputs: Sequence[Any], shape: Any) -> list[GPUArray]:
        first = next((value for value in inputs if isinstance(value, View)), None)
        if shape is None and first is None:
            raise TypeError("With no input array, give the outputs or their shape=.")
        sizes = first.shape if first and shape is None else as_shape(shape)
        usual = FLOAT32 if first is None else first.dtype
        zeros = [np.zeros((), usual if x is None else x) for x in self._outputs.values()]
        values = [nodes.spread(nodes.scalar(zero), sizes) for zero in zeros]
        return [GPUArray._of_view(building.compute(graph, node)) for node in values]

    def __call__(self, *args: Any, grid: Any = None, shape: Any = None) -> Any:
        return self._cached(args, grid, shape)

    def _call(self, args: Sequence[Any], grid: Any, shape: Any) -> Any:
        count = len(self._inputs)
        if len(args) not in (count, len(self._names)):
            raise TypeError(
                f"Expected the inputs {list(self._inputs)}, with or without the outputs "
                f"{list(self._outputs)}, but got {len(args)} arguments."
            )
        on_gpu = any(isinstance(arg, GPUArray) for arg in args)
        graph = operands.graph_of(args) if on_gpu else current_gpu().graph
        declared = [*self._inputs.items(), *self._outputs.items()]
        values = [
            _input(graph, name, x if name in self._arrays_by_use else _as_value(x, dtype), dtype)
            for x, (name, dtype) in zip(args[:count], declared, strict=False)
        ]
        outputs = list(args[count:]) or self._new_outputs(graph, values, shape)
        for output, (name, dtype) in zip(outputs, declared[count:], strict=True):
            if not isinstance(output, GPUArray):
                raise TypeError(f"The output {name} must be a GPUArray.")
            output._target()
            values.append(_input(graph, name, output, dtype))
        threads = _three(outputs[0].size if grid is None else grid, "grid", 0)
        if math.prod(threads) > 2**32:
            raise ValueError(f"grid must have 2³² threads at most, for `i` to count, not {grid!r}.")
        if all(threads):
            self._run(graph, values, threads)
            for output, written in zip(outputs, values[count:], strict=True):
                building.assign(output._target(), written)  # type: ignore[arg-type]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _run(self, graph: Graph, values: list[Any], grid: Shape) -> None:
        dispatch, count = self._dispatch(graph, values, grid), len(self._inputs)
        # A buffer that is written may be bound only once, so its other users get copies.
        written = set()
        for number in reversed(range(len(values))):
            if not isinstance(view := values[number], View):
                continue
            if not view.size:
                nothing = building.compute(graph, nodes.constant(UINT32, 0))
                values[number] = view._replace(storage=nothing.storage)
            elif view.storage in written:
                values[number] = building.copy(view)
            elif number >= count:
                written.add(view.storage)
        inputs = tuple(x if isinstance(x, View) else nodes.scalar(x) for x in values[:count])
        graph.add(Operation(Kind.OPAQUE, (), inputs, tuple(values[count:]), dispatch))


def wgsl_kernel(
    body: str, *, inputs: Declared, outputs: Declared, workgroup_size: Any = 64, header: str = ""
) -> WgslKernel:
    """Make `f(*inputs, [*outputs], grid=None, shape=None)` of the body of a WGSL entry point.

    inputs, outputs: names, or a mapping of names to float32, int32 or uint32. An array is a flat
        `array` in C order, beside `<name>_size` and `<name>_shape`; a scalar is a value.
    header: module-scope WGSL, such as functions and `var<workgroup>`.

    The body also has `id`, its flat form `i`, `local_id`, `group_id` and `grid`. `grid` counts
    threads, by default one for each element of the first output. Outputs that are not passed are
    zeros, of `shape` or of the first input array's shape. The outputs are returned.
    """
    return WgslKernel(body, inputs, outputs, workgroup_size, header)
