"""`wgsl_elementwise` and `wgsl_kernel`."""

import sys

import numpy as np
import pytest
from support import assert_matches, random, resident, spied

import bridge

pytestmark = pytest.mark.usefixtures("gpu")


def test_an_expression_broadcasts_and_fuses(rng):
    axpy = bridge.wgsl_elementwise("a * x + y", "a x y")
    x, y = random(rng, (4, 5)), random(rng, 5)
    with spied() as seen:
        with resident():
            result = abs(axpy(np.sqrt(4), bridge.to_gpu(x) + 1, y))
        assert_matches(result, abs(2 * (x + 1) + y), atol=1e-6)
    assert seen["dispatches"] == 1
    assert_matches(axpy(3, np.arange(3), 1), np.array([1, 4, 7]))
    assert_matches(axpy(0.5, np.arange(3), 1), np.array([1, 1.5, 2], "f4"))
    assert_matches(bridge.wgsl_elementwise("p > 0 // sign", ["p"], dtype=bool)(x), x > 0)


def test_bad_arguments_to_an_expression():
    double = bridge.wgsl_elementwise("2 * x", "x")
    with pytest.raises(TypeError, match="float64"):
        double(np.ones(3))
    with pytest.raises(TypeError, match="Expected 1 arguments"):
        double(1, 2)
    with pytest.raises(ValueError, match="already in use"):
        bridge.wgsl_elementwise("x", "x x")


@pytest.mark.parametrize("lend", [False, True])
def test_a_compile_error_points_at_the_users_line(lend):
    g = bridge.to_gpu(np.ones(3, "f4"))
    line = sys._getframe().f_lineno + 1
    typo = bridge.wgsl_elementwise("x +\n  sine(x)", "x")
    innocent, result = (g + 1).copy(), (typo(g) * 2).copy()
    if lend:
        assert result.buffer
    with pytest.raises(bridge.BridgeError) as raised:
        result.numpy()
    first, text, caret = str(raised.value).splitlines()[0], *str(raised.value).splitlines()[-2:]
    assert first.startswith(f"Line 2 of the WGSL expression given at {__file__}, line {line}: ")
    assert (text, caret) == ("      sine(x)", "      ^")
    assert innocent.tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("body", "number"),
    [("let a = 1;\ny[i] = z;\nlet b = 2;", 2), ("if (i > 0) {\n y[i] = 1;\n", 2)],
)
def test_a_compile_error_in_a_body(body, number):
    with pytest.raises(
        bridge.BridgeError, match=f"Line {number} of the WGSL body given at {__file__}"
    ):
        bridge.wgsl_kernel(body, inputs="x", outputs="y")(np.ones(3, "f4")).numpy()


def test_a_kernel_allocates_its_outputs_and_takes_scalars(rng):
    kernel = bridge.wgsl_kernel(
        "y[i] = k * x[x_size - 1 - i]; n[i] = i;",
        inputs=["x", "k", "unused"],
        outputs={"y": "f4", "n": "u4"},
    )
    x = random(rng, (7, 11))
    with resident():
        y, n = kernel(bridge.to_gpu(x).T, 2.0, x)
    assert_matches(y, 2 * x.T[::-1, ::-1])
    assert_matches(n, np.arange(77, dtype="u4").reshape(11, 7))


def test_a_kernel_writes_to_views_and_to_its_own_input():
    kernel = bridge.wgsl_kernel("y[i] += x[x_size - 1 - i];", inputs="x", outputs="y")
    g = bridge.to_gpu(np.arange(6, dtype="i4"))
    before = g + 0
    assert kernel(g, g, grid=5) is g
    kernel(g[:3], g[1::2])
    assert (before.tolist(), g.tolist()) == ([0, 1, 2, 3, 4, 5], [5, 10, 5, 10, 5, 10])


def test_grids(gpu, rng):
    x = random(rng, (9, 20))
    transpose = bridge.wgsl_kernel(
        "y[id.x * x_shape[0] + id.y] = x[i];", inputs="x", outputs="y", workgroup_size=(8, 8)
    )
    assert_matches(transpose(x, grid=(20, 9), shape=(20, 9)), x.T)
    count = bridge.wgsl_kernel(
        "y[i] += group_id.z;", inputs=(), outputs={"y": "u4"}, workgroup_size=(2, 3, 1)
    )
    assert_matches(count(grid=(3, 4, 5), shape=60), np.arange(5, dtype="u4").repeat(12))


def test_workgroup_memory():
    mirror = bridge.wgsl_kernel(
        "tile[local_id.x] = x[i]; workgroupBarrier(); y[i] = tile[3 - local_id.x];",
        inputs="x",
        outputs="y",
        workgroup_size=4,
        header="var<workgroup> tile: array<i32, 4>;",
    )
    assert mirror(np.arange(8)).tolist() == [3, 2, 1, 0, 7, 6, 5, 4]


def test_bad_arguments_to_a_kernel():
    kernel = bridge.wgsl_kernel("y[i] = x[i];", inputs={"x": "f4"}, outputs="y")
    with pytest.raises(TypeError, match="x is declared as float32, but is int32"):
        kernel(np.arange(3))
    with pytest.raises(TypeError, match="x is float64"):
        kernel(np.ones(3))
    with pytest.raises(TypeError, match="output y must be a GPUArray"):
        kernel(np.ones(3, "f4"), np.ones(3, "f4"))
    with pytest.raises(ValueError, match="'i' is already in use"):
        bridge.wgsl_kernel("", inputs="i", outputs="y")


@pytest.mark.parametrize(
    ("extra", "header"),
    [
        ("// no Barrier needed", ""),
        ("/* a /* nested */ workgroupBarrier() */", "// workgroupUniformLoad(&x)"),
        ("let soundBarrier = myBarrier();", "fn myBarrier() -> f32 { return 343; }"),
        ("", "fn unused() { workgroupBarrier(); }"),
    ],
)
def test_threads_beyond_the_grid_skip_a_body_that_has_no_barrier(extra, header):
    body = f"y[i % y_size] = f32(i); {extra}"
    kernel = bridge.wgsl_kernel(body, inputs="", outputs="y", header=header)
    assert kernel(shape=3).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "wait", ["outer();", "/* // */ storageBarrier /* */ ();", "// /*\nouter();"]
)
def test_a_barrier_is_found_wherever_it_is_called(wait):
    kernel = bridge.wgsl_kernel(
        f"{wait} if (i < y_size) {{ y[i] = 1; }}",
        inputs="",
        outputs="y",
        header="fn outer() { inner(); }\nfn inner() { workgroupBarrier(); }",
    )
    assert kernel(shape=3).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("header", "value", "feature"),
    [
        ("diagnostic(off, derivative_uniformity);\nconst TWO = 2.0;", "TWO", None),
        ("// packing\nrequires packed_4x8_integer_dot_product;", "f32(dot4U8Packed(1, 2))", None),
        ("enable f16;", "f32(f16(i) * 0h + 2h)", "shader-f16"),
        ("enable subgroups;", "subgroupMax(2.0)", "subgroups"),
    ],
)
def test_a_header_may_have_directives(gpu, header, value, feature):
    body = f"let value = {value}; if (i < y_size) {{ y[i] = value; }}"
    result = bridge.wgsl_kernel(body, inputs="", outputs="y", header=header)(shape=3)
    if feature is None or gpu.js.device.features.has(feature):
        assert result.tolist() == [2, 2, 2]
    else:
        with pytest.raises(bridge.BridgeError, match=r"Line 1 of the WGSL header"):
            result.numpy()


@pytest.mark.parametrize("source", ["", " \n", "// a", "/* a */"])
def test_an_empty_expression_is_refused(source):
    with pytest.raises(ValueError, match="source must be a WGSL expression"):
        bridge.wgsl_elementwise(source, "a")


@pytest.mark.parametrize("name", ["body", "inputs", "outputs", "workgroup_size", "header"])
def test_a_bad_argument_is_named(name):
    with pytest.raises(TypeError, match=f"^{name} must be"):
        bridge.wgsl_kernel(**{"body": "", "inputs": "x", "outputs": "y", name: None})
