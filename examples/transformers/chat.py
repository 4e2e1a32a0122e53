"""Streams SmolLM2's reply to a prompt. The arguments are its tokens, from `tokens.py`."""

import codecs
import sys
import time

import bridge
from examples.transformers import smollm2
from examples.transformers.assets import fetch_text, fetch_weights

MAX_REPLY = 200

bridge.install("simd")
has_gpu = (await bridge.ready()).backends["webgpu"] == "ready"
weights = await fetch_weights("smollm2")
if has_gpu:
    weights = {name: bridge.to_gpu(weight) for name, weight in weights.items()}  # type: ignore[misc]
prompt, spellings = list(map(int, sys.argv[1:])), await fetch_text("smollm2")
model = smollm2.Model(weights, len(prompt) + MAX_REPLY)

# A character may be split between two tokens.
decoder, times = codecs.getincrementaldecoder("utf-8")("replace"), []
for token in model.reply(prompt):
    print(decoder.decode(bytes.fromhex(spellings[token])), end="", flush=True)
    times.append(time.perf_counter())
# The first few tokens include compiling.
if len(times) > 5:
    rate = (len(times) - 5) / (times[-1] - times[4])
    print(f"\n\n{rate:.1f} tokens a second, {'on the GPU' if has_gpu else 'on the CPU'}")
