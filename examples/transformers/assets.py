"""Fetches what prepare.py made."""

import io
import json
from typing import Any

import js
import numpy as np

import bridge


async def _fetch(name: str) -> Any:
    response = await js.fetch(f"{js.site}/assets/transformers/{name}")
    if not response.ok:
        raise FileNotFoundError(f"{name} is missing. Run `make models` first.")
    return response


async def fetch_text() -> Any:
    return json.loads(await (await _fetch("text.json")).text())


async def fetch_array(name: str) -> Any:
    return np.load(io.BytesIO((await (await _fetch(name)).arrayBuffer()).to_bytes()))


async def fetch_weights(model: str) -> dict[str, np.ndarray]:
    """The float32 tensors of a safetensors file: a length, a JSON header, then the data."""
    file = await (await _fetch(f"{model}.safetensors")).arrayBuffer()
    start = 8 + int(bridge.from_js(js.DataView.new(file, 0, 8), dtype="u8")[0])
    weights = {}
    for name, entry in json.loads(file.slice(8, start).to_bytes()).items():
        # GPT-2 stores its causal mask under the name of a bias.
        if entry.get("dtype") == "F32" and not name.endswith(".attn.bias"):
            first, end = entry["data_offsets"]
            data = js.DataView.new(file, start + first, end - first)
            weights[name] = bridge.from_js(data, shape=entry["shape"], dtype="f4")
    return weights
