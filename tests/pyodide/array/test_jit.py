"""`jit`: what picks a recording, what is held by reference, and what cannot be replayed."""

import collections
import contextlib
import dataclasses
import functools
import gc
import inspect
import random as pythons_random
import sys
import warnings

import numpy as np
import pytest
from support import (
    assert_flat,
    assert_matches,
    called_from_javascript,
    in_the_next_pause,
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
SCALE = 2.0


def ones(size=3):
    return to_gpu(np.ones(size, "f4"))


def replayed(fast, *args, **kwargs):
    """The result of a call that must not run the function."""
    entered = []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code))
    try:
        result = fast(*args, **kwargs)
    finally:
        sys.setprofile(None)
    assert [code for code in entered if code.co_filename == __file__] == []
    return result


def settled(fast, *args, **kwargs):
    """The result of a third call, as a list."""
    fast(*args, **kwargs), fast(*args, **kwargs)
    return replayed(fast, *args, **kwargs).tolist()


@contextlib.contextmanager
def warns_once(match, function=None, marker="# here"):
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        yield
    assert [(x.category, x.filename) for x in issued] == [(bridge.FallbackWarning, __file__)]
    assert match in str(issued[0].message)
    if function:
        lines, first = inspect.getsourcelines(function)
        line = first + next(i for i, text in enumerate(lines) if marker in text)
        assert f"{__file__}, line {line})" in str(issued[0].message)


def test_a_replay_is_one_submit_that_moves_nothing(rng):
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
        replayed(layer, g)
    assert (seen["submits"], seen["dispatches"], seen["pipelines"]) == (1, 2, 0)
    assert change["bytes_uploaded"] == change["bytes_downloaded"] == 0
    assert routes(profile) == [("webgpu", "resident")]
    assert (layer.__name__, layer.__doc__) == ("layer", "One layer.")
    assert "%2 = add.reduce+tanh(%3)\nrelease %3" in str(layer)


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


def test_an_uploaded_ndarray_is_read_only():
    with pytest.raises(ValueError, match="read-only"):
        bridge.jit(lambda x: x.__iadd__(1))(np.ones(3, "f4"))
    with pytest.raises(TypeError, match="dtype <U1"):
        bridge.jit(lambda x: x)(np.array(["a"]))


def test_constants_shapes_dtypes_and_layouts_pick_the_recording():
    def function(x, factor):
        return 1 / (x.reshape(-1)[1:3] * factor) if type(factor) is float else x * factor

    fast, square = bridge.jit(function), np.arange(1, 10).reshape(3, 3)
    f4, i4 = square.astype("f4"), square.astype("i4")
    cases = [(f4, 0.0), (f4, -0.0), (f4, 1.0), (f4, 1), (i4, 1), (i4, True), (f4[:2], 1.0)]
    for _ in range(3):
        for x, factor in cases:
            with np.errstate(all="ignore"):
                assert_matches(fast(to_gpu(x), factor), function(x, factor), 1e-6)
        assert_matches(fast(to_gpu(f4).T, 1.0), function(f4.T, 1.0), 1e-6)


def test_aliasing_picks_the_recording():
    def function(x, y):
        x += 1
        return x + y

    fast = bridge.jit(function)
    fast(ones(), ones()), fast(ones(), ones())
    assert replayed(fast, ones(), ones()).tolist() == [3] * 3
    for _ in range(3):
        same = ones()
        assert fast(same, same).tolist() == [4] * 3


def test_an_argument_that_is_also_named():
    w = ones()

    @bridge.jit
    def bump(x):
        x += 1
        return x + w

    assert [bump(w)[0].item() for _ in range(3)] == [4, 6, 8]
    assert [bump(ones())[0].item() for _ in range(3)] == [6, 6, 6]
    assert bump(w)[0].item() == 10


def test_arrays_held_by_reference_are_read_and_written_once_a_call():
    state = {"total": ones(), "step": ones()}

    @bridge.jit
    def advance():
        state["total"] += state["step"]
        return state["total"], state["total"][1:]

    results = []
    for step in range(1, 6):
        state["step"][...] = step
        results.append(advance())
    assert [whole[0].item() for whole, _ in results] == [2, 4, 7, 11, 16]
    results[-1][1][...] = 0
    assert state["total"].tolist() == results[-1][0].tolist() == [16] * 3


def test_a_result_is_new_even_if_it_is_an_input_or_a_constant():
    fast = bridge.jit(lambda x: (x, to_gpu(np.zeros(3, "f4"))))
    for _ in range(4):
        x = ones()
        same, zeros = fast(x)
        assert (same.tolist(), zeros.tolist()) == ([1] * 3, [0] * 3)
        same += 1
        zeros += 1
        assert x.tolist() == [1] * 3


def test_an_upload_that_is_written_to_starts_afresh():
    @bridge.jit
    def accumulate(x):
        total = to_gpu(np.arange(3, dtype="f4"))
        total[1:] += x[1:]
        return total * 2

    assert settled(accumulate, ones()) == [0, 4, 6]


@pytest.mark.parametrize("how", ["dropped", "released"])
def test_it_is_recorded_again_when_an_array_goes(how):
    deep = {"w": ones()}
    fast = bridge.jit(lambda x: x * deep["w"])
    assert settled(fast, ones()) == [1] * 3
    kept = deep["w"][...] if how == "dropped" else deep["w"]
    if how == "released":
        kept.release()
    deep["w"] = ones() * 5
    assert settled(fast, ones()) == [5] * 3


def test_it_is_recorded_again_when_a_name_is_rebound(monkeypatch):
    old = w = ones()
    fast = bridge.jit(lambda x: sum(x * w * SCALE for _ in range(1)))
    assert settled(fast, ones()) == [2] * 3
    w = old * 3
    assert settled(fast, ones()) == [6] * 3
    monkeypatch.setitem(globals(), "SCALE", 10.0)
    assert settled(fast, ones()) == [30] * 3
    monkeypatch.setitem(globals(), "SCALE", float("10"))
    replayed(fast, ones())


class Model:
    def __init__(self):
        self.w, self.training = ones(), True

    def __call__(self, x):
        return x * self.w * (2 if self.training else 1)

    @bridge.jit
    def decorated(self, x):
        return self(x)

    def enclosing(self):
        return bridge.jit(lambda x: self(x))


@dataclasses.dataclass(slots=True)
class SlottedModel:
    w: object = dataclasses.field(default_factory=ones)
    training: bool = True
    __call__ = Model.__call__


@pytest.mark.parametrize(
    ("kind", "compiled"),
    [
        (Model, lambda model: model.decorated),
        (Model, Model.enclosing),
        (Model, bridge.jit),
        (Model, lambda model: bridge.jit(model.__call__)),
        (Model, lambda model: bridge.jit(functools.partial(Model.__call__, model))),
        (SlottedModel, bridge.jit),
        (SlottedModel, lambda model: functools.partial(bridge.jit(Model.__call__), model)),
    ],
)
def test_it_is_recorded_again_when_an_attribute_of_its_self_is_rebound(kind, compiled):
    model = kind()
    fast, old = compiled(model), model.w
    assert settled(fast, ones()) == [2] * 3
    model.training = False
    assert settled(fast, ones()) == [1] * 3
    model.w = old * 7
    assert settled(fast, ones()) == [7] * 3


def test_a_method_does_not_keep_its_object_alive():
    with moved() as change:
        model = Model()
        assert settled(model.decorated, ones()) == [2] * 3
        del model
        gc.collect()
    assert change["gpu_bytes_live"] == 0


def test_what_lies_deeper_is_frozen_until_it_is_cleared():
    options, host = {"factor": 2}, np.ones(3, "f4")
    fast = bridge.jit(lambda x: x * options["factor"] + host)
    assert settled(fast, ones()) == [3] * 3
    options["factor"], host[:] = 5, 2
    assert replayed(fast, ones()).tolist() == [3] * 3
    fast.clear()
    assert settled(fast, ones()) == [7] * 3


def test_a_first_call_may_set_things_up():
    mean = None

    @bridge.jit
    def track(x):
        nonlocal mean
        if mean is None:
            mean = np.zeros_like(x)
        mean += x
        return mean

    results = [track(ones()) for _ in range(3)] + [replayed(track, ones())]
    assert [x[0].item() for x in results] == [1, 2, 3, 4]


def test_a_position_that_changes_is_not_recorded_again(rng):
    def write(cache, position, key):
        cache[:, position] = key * np.cos(position.astype("f4"))
        return np.repeat(cache, 2, 0).sum(1)

    host, fast = np.zeros((2, 9, 4), "f4"), bridge.jit(write)
    cache = to_gpu(host)
    for position in np.int32([0, 1, 2, -1, 4]):
        key = random(rng, (2, 4))
        call = functools.partial(replayed, fast) if abs(position - 0.5) > 1 else fast
        assert_matches(call(cache, position, key), write(host, position, key), 1e-5, 1e-6)
    with pytest.raises(IndexError, match="axis 1 with size 9"):
        replayed(fast, cache, np.int32(9), key).numpy()
    assert_matches(cache, host, 1e-5, 1e-6)


def test_slices_that_move_are_not_recorded_again_unless_written():
    data = to_gpu(np.arange(200, dtype="f4"))
    total, cleared = bridge.jit(lambda x: x.sum()), bridge.jit(lambda x: x.fill(0))
    assert [total(data[i : i + 2]).item() for i in range(40)] == list(range(1, 80, 2))
    replayed(total, data[99:101])
    for start in range(0, 8, 2):
        cleared(data[start : start + 2])
    assert data[:9].tolist() == [0] * 8 + [8]


def test_nested_functions_are_one_recording():
    shift = 1

    @bridge.jit
    def inner(x, y):
        return x * y + shift

    outer = bridge.jit(lambda x: inner(inner(x, np.float32(2)), np.full(3, 3, "f4")))
    assert settled(outer, ones()) == [10] * 3
    with spied() as seen:
        replayed(outer, ones())
    assert seen["dispatches"] == 1
    shift = 2
    assert settled(outer, ones()) == [14] * 3


def test_users_own_wgsl():
    axpy = bridge.wgsl_elementwise("a * x + y", "a x y")

    def function(x, factor):
        body = "y[i] = x[x_size - 1 - i] * factor + shift;"
        reverse = bridge.wgsl_kernel(body, inputs="x factor shift", outputs="y")
        return reverse(axpy(factor, x, 1), factor, 0.5)

    fast, x = bridge.jit(function), to_gpu(np.arange(3, dtype="f4"))
    for factor in np.float32([1, 2, 3, 4]):
        assert_matches(fast(x, factor), function(x, factor).numpy())
    assert replayed(fast, x, np.float32(2)).tolist() == [10.5, 6.5, 2.5]


async def test_it_needs_no_jspi():
    fast = bridge.jit(lambda x, y: (x + y).sum())
    results = called_from_javascript(
        lambda: [fast(np.ones(3, "f4"), np.float32(i)) for i in range(4)]
    )
    assert [await x.read() for x in results] == [3, 6, 9, 12]


def test_calls_during_a_pause_are_not_recorded():
    other, a = ones(), np.ones((64, 64), "f4")

    def meddle():
        other.__iadd__(1)

    @bridge.jit
    def waits(x):
        return x * float(bridge.matmul(a, a, backend="webgpu")[0, 0])

    for _ in range(2):
        in_the_next_pause(meddle)
        waits(ones())
    assert replayed(waits, ones()).tolist() == [64] * 3
    assert other.tolist() == [3] * 3


def test_an_exception_leaves_nothing_half_done():
    total, faults = ones(), [KeyError()]

    @bridge.jit
    def fails_once():
        total.__iadd__(1)
        if faults:
            raise faults.pop()
        return total

    with pytest.raises(KeyError):
        fails_once()
    assert settled(fails_once) == [5] * 3


def test_reading_a_value():
    def function(x):
        x += 1
        return x * 2 if x.sum() > 7 else x  # here

    x, fast = ones(), bridge.jit(function)
    with warns_once("reads a value", function):
        results = [fast(x) for _ in range(4)]
    assert [y[0].item() for y in results] == [2, 6, 8, 10]


def test_falling_back_to_the_cpu():
    def function(x):
        return np.linalg.inv(x)  # here

    bridge.array.fallback.warned.clear()
    fast = bridge.jit(function)
    with warns_once("linalg.inv needs the CPU", function):
        for factor in (1, 2, 4, 8):
            assert fast(np.eye(2, dtype="f4") * factor)[0, 0] == 1 / factor


@pytest.mark.parametrize("source", ["legacy", "generator", "deep"])
def test_drawing_on_the_cpu(source):
    generator = np.random.default_rng(0)
    draw = np.random.random if source == "legacy" else [generator.random][0]
    generator = generator if source == "generator" else None

    def function(x):
        return x + (generator.random if generator else draw)(3).astype("f4")  # here

    fast = bridge.jit(function)
    with warns_once("something else" if source == "deep" else "random numbers", function):
        assert len({fast(ones())[0].item() for _ in range(5)}) == 5


def test_a_draw_that_leaves_no_trace_at_first():
    pythons_random.seed(0)
    fast = bridge.jit(lambda x: x * (pythons_random.random() < 0.5))
    with warns_once("random numbers"):
        assert [fast(ones())[0].item() for _ in range(4)] == [0, 0, 1, 1]


def test_counting_its_calls():
    count, deep = 0, [0]

    def by_name(x):
        nonlocal count
        count += 1  # here
        return x * count

    def in_a_list(x):
        deep[0] += 1
        return x * deep[0]  # here

    for function, cause in [(by_name, "rebinds count"), (in_a_list, "something else")]:
        fast = bridge.jit(function)
        with warns_once(cause, function):
            assert [fast(ones())[0].item() for _ in range(5)] == [1, 2, 3, 4, 5]


def test_rebinding_what_it_reads():
    model, deep, history, pair = Model(), {"w": ones()}, [], [ones(), ones() * 2]

    def attribute(self):
        self.w = self.w + 1  # here
        return self.w

    def item():
        deep["w"] = deep["w"] + 1  # here
        return deep["w"]

    def logging():
        history.append(pair[0] * 2)  # here
        return history[-1]

    def swapping():
        pair.reverse()
        return pair[0] * 1  # here

    for function, args, cause, expected in [
        (attribute, [model], "rebinds w", [2, 3, 4, 5]),
        (item, [], "stores an array", [2, 3, 4, 5]),
        (logging, [], "stores an array", [2] * 4),
        (swapping, [], "something else", [2, 1, 2, 1]),
    ]:
        fast = bridge.jit(function)
        with warns_once(cause, function):
            assert [fast(*args)[0].item() for _ in range(4)] == expected
    assert len(history) == 4


def test_changing_a_container_that_is_an_argument():
    def function(parameters):
        parameters["w"] = parameters["w"] + parameters["step"]  # here

    step, fast = np.ones(3, "f4"), bridge.jit(function)
    parameters = {"w": ones(), "step": step}
    with warns_once("stores an array", function):
        for _ in range(4):
            fast(parameters)
    assert parameters["w"].tolist() == [5] * 3
    assert parameters["step"] is step


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: np.ones(3), "returns a ndarray"),
        (lambda x: x.buffer and x, "hands a buffer"),
        (lambda x: x @ np.eye(3), "float64 product"),
    ],
)
def test_other_things_that_cannot_be_replayed(function, cause):
    fast = bridge.jit(function)
    with warns_once(cause):
        assert [fast(ones()).tolist() for _ in range(3)] == [[1] * 3] * 3


def test_recording_again_and_again_is_warned_of_and_bounded():
    fast = bridge.jit(lambda x, factor: x * np.full(3, factor, "f4"))
    x = ones()
    with warns_once("again and again"):
        for factor in range(40):
            assert fast(x, factor)[0] == factor
    with moved() as change:
        for factor in range(40, 80):
            fast(x, factor)
    assert change["gpu_bytes_live"] == 0


def test_temporaries_share_memory():
    @bridge.jit
    def chain(x):
        for _ in range(20):
            x = x @ x
        return x

    x = to_gpu(np.eye(32, dtype="f4"))
    settled(chain, x)
    bridge.gpu_pool.clear()
    assert_matches(replayed(chain, x), x.numpy())
    assert bridge.gpu_pool.nbytes <= 3 * x.nbytes


def test_a_buffer_that_javascript_holds_stays_in_order():
    x = ones()
    fast = bridge.jit(lambda: x.__iadd__(1))
    assert settled(fast) == [4] * 3
    twin = bridge.from_gpu_buffer(x.buffer, 3, "f4")
    with spied() as seen:
        replayed(fast)
    assert seen["submits"] == 1
    assert twin.tolist() == [5] * 3


async def test_a_lost_device(adopt):
    device = adopt()
    w, fast = ones(), bridge.jit(lambda x: x * w)
    assert settled(fast, np.ones(3, "f4")) == [1] * 3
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
