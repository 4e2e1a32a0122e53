"""Gets a model and its external data files, as Uint8Arrays: the heap could never shrink again."""

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bridge.adapters._onnx import protobuf
from bridge.adapters._onnx.outline import ExternalTensor, Outline, outline_of
from bridge.adapters._onnx.runtime import off_heap
from bridge.core import javascript
from bridge.core.waiting import Steps, promised

Source = bytes | bytearray | memoryview | str | os.PathLike[str]


def check_source(source: Any, what: str) -> None:
    if not isinstance(source, bytes | bytearray | memoryview | str | os.PathLike):
        raise TypeError(f"{what} is a path, bytes or a URL, not a {type(source).__name__}.")
    if isinstance(source, memoryview) and not source.c_contiguous:
        raise ValueError(f"{what} is a memoryview with gaps. Pass bytes(view) instead.")


def title_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return f"The model {os.fspath(source)!r}"
    return "The model"


def _is_url(source: Source) -> bool:
    return isinstance(source, str) and not os.path.exists(source)


def _download(title: str, *urls: str) -> Steps[Any]:
    from pyodide.ffi import JsException

    try:
        return (yield promised(javascript.module("libraries/ort"), "download", *urls))
    except JsException as error:
        raise FileNotFoundError(
            f"{title} is no file, and could not be fetched. {error.message}"
        ) from None


def _contents(source: Source, title: str) -> Steps[Any]:
    import pyodide_js

    if not isinstance(source, str | os.PathLike):
        return off_heap(source)
    if _is_url(source):
        return (yield from _download(title, os.fspath(source)))
    try:
        # Emscripten's own errors do not say what is wrong.
        open(source, "rb").close()
    except OSError as error:
        raise type(error)(error.errno, f"{title}: {error.strerror}", error.filename) from None
    return pyodide_js.FS.readFile(os.fsdecode(source))


def _beside(model: Source, location: str, title: str) -> Steps[Any]:
    if not isinstance(model, str | os.PathLike):
        raise FileNotFoundError(
            f"{title} is missing. A model that is given as bytes needs "
            f"external_data={{{location!r}: bytes, a path or a URL}}."
        )
    if _is_url(model):
        return (yield from _download(title, quote(location), os.fspath(model)))
    path = Path(os.fsdecode(model))
    file = path.parent / location
    # In a download cache, the model and its data are both links into one other folder.
    if not any(map(file.resolve().is_relative_to, (path.parent.resolve(), path.resolve().parent))):
        raise ValueError(f"{title} is a link that leads out of the model's folder.")
    return (yield from _contents(file, title))


def _external_files(
    model: Source, locations: list[str], given: Mapping[str, Source], mounted: list[Any]
) -> Steps[dict[str, Any]]:
    """The data of each location. `mounted` is ORT's own `externalData`, which ORT fetches."""
    plain = posixpath.normpath
    skipped = {plain(x if isinstance(x, str) else x["path"]) for x in mounted}
    wanted = [location for location in locations if plain(location) not in skipped]
    for location in wanted:
        if plain(location.replace("\\", "/")).split("/")[0] in ("", ".", ".."):
            raise ValueError(
                f"{title_of(model)} has its external data at {location!r}, "
                "which is not a relative path within the model's folder."
            )
    sources, files = {plain(name): source for name, source in given.items()}, {}
    for name in dict.fromkeys(map(plain, wanted)):
        title = f"The external data {name!r}"
        if name in sources:
            source = sources.pop(name)
            where = f" at {source!r}" if isinstance(source, str) else ""
            files[name] = yield from _contents(source, title + where)
        else:
            files[name] = yield from _beside(model, name, title)
    if sources:
        raise ValueError(f"external_data has {[*sources]}, but the model's files are {wanted}.")
    return {location: files[plain(location)] for location in wanted}


def _inline_fields(tensor: ExternalTensor, file: Any) -> list[Any]:
    """Its `raw_data`, and a `data_location` that overrides the earlier one."""
    offset, length = (tensor.place.get(key) or "0" for key in ("offset", "length"))
    if not (offset + length).isdecimal() or int(offset) + int(length) > len(file):
        raise ValueError(f"The external data has {len(file)} bytes, and lacks {tensor.place}.")
    values = file.subarray(int(offset), int(offset) + (int(length) or len(file)))
    return [protobuf.header(9, len(values)), values, protobuf.field(14, 0)]


def load(
    source: Source, given: Mapping[str, Source], mounted: list[Any]
) -> Steps[tuple[Any, Outline, dict[str, Any]]]:
    """The model, its outline, and the files that ORT needs with it."""
    model = yield from _contents(source, title_of(source))
    outline = outline_of(model)
    locations = sorted({tensor.place["location"] for tensor in outline.external})
    files = yield from _external_files(source, locations, given, mounted)
    # ORT Web fails on external data within a subgraph, so that is moved into the model.
    if additions := {
        tensor.message: _inline_fields(tensor, files[tensor.place["location"]])
        for tensor in outline.external
        if tensor.nested and tensor.place["location"] in files
    }:
        model = _joined(protobuf.extended(additions))
        outline = outline_of(model)
    needed = {tensor.place["location"] for tensor in outline.external}
    return model, outline, {name: data for name, data in files.items() if name in needed}


def _joined(pieces: list[Any]) -> Any:
    whole, at = javascript.evaluate("Uint8Array").new(sum(map(len, pieces))), 0
    for piece in pieces:
        whole.set(off_heap(piece) if isinstance(piece, bytes) else piece, at)
        at += len(piece)
    return whole
