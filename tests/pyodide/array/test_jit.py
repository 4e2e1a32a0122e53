"""`jit(f)` does what `f` does, with its arrays on the GPU."""

import collections
import gc
import random as pythons_random
import weakref

import numpy as np
import pytest
from support import (
    assert_flat,
    assert_matches,
    called_from_javascript,
    moved,
    random,
    routes,
    spied,
)

import bridge
from bridge import to_gpu

pytestmark = [
    pytest.mark.usefixtures("gpu"),
    pytest.mark.filterwarnings("error::bridge.FallbackWarning"),
]


def ones(size=3):
    return to_gpu(np.ones(size, "f4"))


# A program's world, and lines that mix Python's state with array work.
WORLD = """
class Optimiser:
    decay = 1
class Model:
    def __init__(self):
        self.layers, self.training, self.w = [place([1, 2, 3])], True, place([0, 1, 0])
def helper(x):
    return x * SCALE
SCALE, opt, model, log = 1, Optimiser(), Model(), []
opt.lr, params, pos = 1, {"w": place([2, 0, 1])}, np.zeros(3, "f4")
checkpoint, ticks, rng = dict(params), iter(range(9999)), np.random.default_rng(0)
draws, data = random.Random(0), place(range(40))
"""
INSIDE = [
    "x = x * opt.lr - Optimiser.decay",
    "x = x * 2 if model.training else x - 1",
    "x = helper(x)",
    "x = x + sum(model.layers)",
    "x = x + params['w']",
    "params['w'] = params['w'] + x",
    "model.w += x",
    "model.w = -model.w",
    "pos[:] += opt.lr; x = x + pos",
    "log.append(x[1:])",
    "history.append(len(log)); x = x + len(history)",
    "x = x + next(ticks)",
    "x = x + data[next(ticks) % 37 :][:3]",
    "x = x + data[: next(ticks) % 37].sum()",
    "x = x + rng.integers(9, size=3).astype('f4')",
    "x = x * (draws.random() < 0.5)",
    "x = -x if x.sum() > 0 else x",
    "x = model.w",
    "x[0] = 7",
    "x = x % 11",
]
BETWEEN = [
    "opt.lr = (opt.lr + 1) % 3",
    "Optimiser.decay += 1",
    "model.training = not model.training",
    "SCALE = -SCALE",
    "model.layers.append(place([1, 1, 0]))",
    "params['w'] = place([4, 4, 1])",
    "pos *= -1",
    "results[-1][2] = 5",
    "log.clear()",
]


@pytest.mark.parametrize("seed", range(4))
def test_drawn_programs_do_as_they_do_without_it(seed, request):
    def run(body, between, place, wrap):
        world = {"np": np, "random": pythons_random, "results": [], "history": []}
        world["place"] = lambda values: place(np.array(values, "f4"))
        exec(f"{WORLD}def step(x, history):\n    {body}\n    return x", world)
        step = wrap(world["step"])
        for number, line in enumerate(between):
            world["results"].append(step(world["place"]([number, 1, 2]), world["history"]))
            exec(line, world)
        arrays = [*world["results"], *world["log"], world["model"].w, world["pos"]]
        arrays += world["params"]["w"], world["checkpoint"]["w"]
        return [x.tolist() for x in arrays], world["history"], next(world["ticks"])

    rng = np.random.default_rng([request.config.getoption("seed"), seed])
    for _ in range(request.config.getoption("programs") // 8):
        body, between = "\n    ".join(rng.choice(INSIDE, 4)), rng.choice(BETWEEN, 6)
        expected = run(body, between, np.asarray, lambda f: f)
        assert run(body, between, to_gpu, lambda f: f) == expected, (body, between)
        assert run(body, between, to_gpu, bridge.jit) == expected, (body, between)


def test_a_call_is_one_submit_that_moves_nothing(rng):
    w = random(rng, (8, 8))
    resident = to_gpu(w)

    @bridge.jit
    def layer(x):
        """One layer."""
        return np.tanh(x @ resident).sum(0)

    inputs = [random(rng, (5, 8)) for _ in range(3)]
    for x in inputs:
        assert_matches(layer(to_gpu(x)), np.tanh(x @ w).sum(0), 1e-5, 1e-5)
    g = to_gpu(x)
    with moved() as change, spied() as seen, bridge.profile() as profile:
        layer(g)
    assert (seen["submits"], seen["dispatches"], seen["pipelines"]) == (1, 2, 0)
    assert change["bytes_uploaded"] == change["bytes_downloaded"] == 0
    assert routes(profile) == [("webgpu", "resident")]
    assert (layer.__name__, layer.__doc__) == ("layer", "One layer.")
    assert "%2 = add.reduce+tanh(%3)\nrelease %3" in str(layer)
    layer.clear()
    assert str(layer) == "jit(layer)"


def test_inputs_and_results_in_containers():
    Pair = collections.namedtuple("Pair", "left right")

    @bridge.jit
    def mix(pair, table, *, more):
        assert all(type(x) is bridge.GPUArray for x in (*pair, table["x"][0], more))
        return {"sum": Pair(pair.left + table["x"][0], [pair.right * more]), "label": table["name"]}

    for step in range(4):
        host = np.full((2, 3), step, "f4").T
        result = mix(Pair(host, ones()), {"x": [ones(2)], "name": "a"}, more=np.float32(step))
        assert result["label"] == "a"
        assert_matches(result["sum"].left, host + 1)
        assert result["sum"].right[0].tolist() == [step] * 3


def test_containers_stay_themselves_and_get_their_ndarrays_back():
    step = np.ones(3, "f4")
    pair, ring = (step, 1), []
    parameters = {"w": ones(), "step": step, "pair": pair, "ring": ring}
    ring.append(ring)

    @bridge.jit
    def advance(given, again):
        assert given is parameters
        assert given["step"] is given["pair"][0] is again
        given["w"] = given["w"] + given["step"]

    for _ in range(4):
        advance(parameters, step)
    assert parameters["w"].tolist() == [5] * 3
    assert (parameters["step"] is step, parameters["pair"] is pair) == (True, True)


def test_an_uploaded_ndarray_is_read_only():
    arrays = [host := np.ones(3, "f4")]
    with pytest.raises(ValueError, match="read-only"):
        bridge.jit(lambda given: given[0].__iadd__(1))(arrays)
    assert arrays[0] is host


def test_subclasses_and_text_reach_it_as_they_are():
    for value in (np.ma.array([1.0], mask=True), np.eye(2).view(np.matrix), np.array(["a"])):
        assert bridge.jit(lambda x: x)(value) is value


def test_results_alias_as_they_do_without_it():
    x = ones()
    same, part = bridge.jit(lambda x: (x, x[1:]))(x)
    part += 1
    assert (same is x, x.tolist()) == (True, [1, 2, 2])


def test_a_dropped_model_is_freed():
    class Model:
        def __init__(self):
            self.w, self.bound = ones(), bridge.jit(self.forward)

        def forward(self, x):
            return x * self.w

        decorated = bridge.jit(forward)

    gc.collect()
    with moved() as change:
        references = []
        for _ in range(40):
            references.append(weakref.ref(model := Model()))
            for _ in range(3):
                assert model.bound(model.decorated(ones())).tolist() == [1] * 3
        del model
        gc.collect()
    assert [reference() for reference in references] == [None] * 40
    assert change["gpu_bytes_live"] == 0


def test_a_position_on_the_gpu(rng):
    def write(cache, position, key):
        cache[:, position] = key * np.cos(position.astype("f4"))
        return np.repeat(cache, 2, 0).sum(1)

    host, fast = np.zeros((2, 9, 4), "f4"), bridge.jit(write)
    cache = to_gpu(host)
    for position in np.int32([0, 1, 2, -1, 4]):
        key = random(rng, (2, 4))
        assert_matches(fast(cache, position, key), write(host, position, key), 1e-5, 1e-6)
    with pytest.raises(IndexError, match="axis 1 with size 9"):
        fast(cache, np.int32(9), key).numpy()
    assert_matches(cache, host, 1e-5, 1e-6)


def test_nested_functions_are_one_program():
    inner = bridge.jit(lambda x, y: x * y + 1)
    outer, x = bridge.jit(lambda x: inner(inner(x, np.float32(2)), np.full(3, 3, "f4"))), ones()
    with spied() as seen:
        assert outer(x).tolist() == [10] * 3
    assert seen["dispatches"] == 1


def test_users_own_wgsl():
    axpy = bridge.wgsl_elementwise("a * x + y", "a x y")

    def function(x, factor):
        body = "y[i] = x[x_size - 1 - i] * factor + shift;"
        reverse = bridge.wgsl_kernel(body, inputs="x factor shift", outputs="y")
        return reverse(axpy(factor, x, 1), factor, 0.5)

    fast, x = bridge.jit(function), to_gpu(np.arange(3, dtype="f4"))
    for factor in np.float32([1, 2, 3, 4]):
        assert_matches(fast(x, factor), function(x, factor).numpy())
    assert fast(x, np.float32(2)).tolist() == [10.5, 6.5, 2.5]


async def test_it_needs_no_jspi():
    fast = bridge.jit(lambda x, y: (x + y).sum())
    results = called_from_javascript(
        lambda: [fast(np.ones(3, "f4"), np.float32(i)) for i in range(4)]
    )
    assert [await x.read() for x in results] == [3, 6, 9, 12]


def test_an_exception_loses_no_work():
    total = ones()

    @bridge.jit
    def fails():
        total.__iadd__(1)
        raise KeyError

    with pytest.raises(KeyError):
        fails()
    assert total.tolist() == [2] * 3


def test_temporaries_share_memory():
    @bridge.jit
    def chain(x):
        for _ in range(20):
            x = x @ x
        return x

    x = to_gpu(np.eye(32, dtype="f4"))
    chain(x).numpy()
    bridge.gpu_pool.clear()
    assert_matches(chain(x), x.numpy())
    assert bridge.gpu_pool.nbytes <= 3 * x.nbytes


def test_a_buffer_that_javascript_holds_stays_in_order():
    x = ones()
    fast = bridge.jit(lambda: x.__iadd__(1))
    assert [fast().tolist() for _ in range(3)][-1] == [4] * 3
    twin = bridge.from_gpu_buffer(x.buffer, 3, "f4")
    with spied() as seen:
        fast()
    assert seen["submits"] == 1
    assert twin.tolist() == [5] * 3


async def test_a_lost_device(adopt):
    device = adopt()
    w, fast = ones(), bridge.jit(lambda x: x * w)
    assert fast(np.ones(3, "f4")).tolist() == [1] * 3
    device.destroy()
    await device.lost
    for argument in (w, np.ones(3, "f4")):
        with pytest.raises(bridge.DeviceLost):
            fast(argument)


def test_bad_functions():
    async def waits():
        pass

    for value in (3, waits):
        with pytest.raises(TypeError, match="jit takes a function"):
            bridge.jit(value)


@pytest.mark.slow
def test_ten_thousand_calls():
    w, cache = to_gpu(np.eye(4, dtype="f4")), to_gpu(np.zeros((5, 4), "f4"))

    @bridge.jit
    def step(x, position):
        cache[position] = x @ w
        return cache.sum()

    def ten_calls():
        results = [step(np.ones(4, "f4"), np.int32(i % 5)) for i in range(10)]
        assert results[-1].item() == 20

    assert_flat(ten_calls, 1000)
