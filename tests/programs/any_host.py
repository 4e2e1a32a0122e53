"""The playground's self-test, then what a transparent call does here. Prints JSON last."""

import json

import numpy as np

import bridge
from playground.self_test import run_all

before = str(bridge.info())
outcomes = await run_all()
a = np.ones((300, 300), "f4")
with bridge.install("webgpu"), bridge.profile() as seen:
    assert (a @ a == 300).all()
(call,) = seen.calls
print(json.dumps(outcomes | {"route": [call.backend, call.reason], "info": before}))
