"""Checks what `InferenceSession` is given, and names the argument at fault."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bridge.adapters._onnx.files import Source, check_source
from bridge.adapters._onnx.runtime import Ort
from bridge.array.gpu_array import GPUArray
from bridge.core.dtypes import NDArray
from bridge.core.errors import BackendUnavailable, warn_caller

Providers = Sequence[str | tuple[str, Mapping[str, Any]]] | None

PROVIDER_NAMES = {"wasm": "CPUExecutionProvider", "webgpu": "WebGpuExecutionProvider"}
_SHORT_NAMES = {"cpu": "wasm"} | {
    name.lower(): short for short, full in PROVIDER_NAMES.items() for name in (short, full)
}


def _as_dict(value: Any, what: str) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{what} must be a dict, not a {type(value).__name__}.")
    return dict(value)


def _as_json(options: Any, what: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in _as_dict(options, what).items():
        try:
            settings |= json.loads(json.dumps({key: value}, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise TypeError(f"{key!r} in {what} must be plain JSON data. {error}") from None
    return settings


def session_options(options: Any) -> dict[str, Any]:
    empty = options is None or (isinstance(options, Sequence) and not options)
    settings = _as_json({} if empty else options, "options")
    mounted = settings.get("externalData") or []
    if not isinstance(mounted, list) or not all(
        isinstance(x.get("path") if isinstance(x, dict) else x, str) for x in mounted
    ):
        raise TypeError("'externalData' in options must list URLs. Use external_data= instead.")
    if not isinstance(settings.get("enableGraphCapture", False), bool):
        raise TypeError("'enableGraphCapture' in options must be True or False.")
    return settings


def external_sources(external_data: Any) -> dict[str, Source]:
    sources = _as_dict({} if external_data is None else external_data, "external_data")
    for name, source in sources.items():
        if not isinstance(name, str):
            raise TypeError(f"A key of external_data is a name in the model, not {name!r}.")
        check_source(source, f"external_data[{name!r}]")
    return sources


def usable_providers(providers: Providers, library: Ort) -> list[dict[str, Any]]:
    """Like onnxruntime, this skips a provider that is missing if another is listed."""
    usable, problems = [], []
    listed = [providers] if isinstance(providers, str) else providers or ["wasm"]
    for provider in listed if isinstance(listed, Iterable) else [listed]:
        match (provider, {}) if isinstance(provider, str) else provider:
            case (str(name), given):
                options = _as_json(given, f"the options of {name!r} in providers")
            case _:
                raise TypeError(f"providers lists names or (name, options), not {provider!r}.")
        short = _SHORT_NAMES.get(name.lower())
        if short is None:
            problems.append(f"There is no provider {name!r}; there are {[*PROVIDER_NAMES]}.")
        elif short == "webgpu" and library.gpu() is None:
            problems.append(f"The provider {name!r} has no GPU. {library.gpu_absence}")
        else:
            usable.append({**options, "name": short})
    if not usable:
        raise BackendUnavailable(" ".join(problems) or "providers is empty.")
    for problem in problems:
        warn_caller(UserWarning(problem))
    return usable


def _as_string(item: Any, what: str) -> str:
    if item is None or isinstance(item, int | float | complex | np.number | np.bool_):
        return str(item)
    if not isinstance(item, str | bytes):
        raise TypeError(f"{what} takes strings, not {item!r}. Use astype(str) to convert it.")
    try:
        text = (item.encode() if isinstance(item, str) else item).decode()
    except UnicodeError as error:
        raise ValueError(f"{what} has {item!r:.60}, which is not UTF-8: {error}") from None
    if "\0" in text:
        raise ValueError(f"{what} has {item!r:.60}, which ONNX Runtime Web would cut at its NUL.")
    return text


def as_strings(value: Any, what: str) -> NDArray:
    """An array of `str` objects. NumPy's own string dtypes would drop trailing NULs."""
    if isinstance(value, GPUArray | np.ma.MaskedArray):
        raise TypeError(f"{what} takes strings, not a {type(value).__name__}.")
    items = np.asarray(value, object)
    return np.array([_as_string(item, what) for item in items.flat], object).reshape(items.shape)
