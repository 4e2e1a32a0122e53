"""Fetches what prepare.py made."""

import io
import json
from typing import Any

import js
import numpy as np

import bridge

# By the bits of a bfloat16, which are the upper half of a float32's.
with np.errstate(all="ignore"):
    _AS_FLOAT16 = (np.arange(2**16, dtype="u4") << 16).view("f4").astype("f2")


async def _fetch(name: str) -> Any:
    response = await js.fetch(f"{js.site}/assets/transformers/{name}")
    if not response.ok:
        raise FileNotFoundError(f"{name} is missing. Run `make models` first.")
    return response


async def fetch_text(name: str = "text") -> Any:
    return json.loads(await (await _fetch(f"{name}.json")).text())


async def fetch_array(name: str) -> Any:
    return np.load(io.BytesIO((await (await _fetch(name)).arrayBuffer()).to_bytes()))


async def fetch_weights(model: str) -> dict[str, np.ndarray]:
    """The float tensors of a safetensors file: a length, a JSON header, then the data.

    NumPy has no bfloat16, so those become float16, which holds all but the tiniest exactly.
    """
    file = await (await _fetch(f"{model}.safetensors")).arrayBuffer()
    start = 8 + int(bridge.from_js(js.DataView.new(file, 0, 8), dtype="u8")[0])
    weights = {}
    for name, entry in json.loads(file.slice(8, start).to_bytes()).items():
        # GPT-2 stores its causal mask under the name of a bias.
        if entry.get("dtype") in ("F32", "BF16") and not name.endswith(".attn.bias"):
            first, end = entry["data_offsets"]
            data = js.DataView.new(file, start + first, end - first)
            if entry["dtype"] == "F32":
                weights[name] = bridge.from_js(data, shape=entry["shape"], dtype="f4")
            else:
                weights[name] = _AS_FLOAT16[bridge.from_js(data, shape=entry["shape"], dtype="u2")]
    return weights
