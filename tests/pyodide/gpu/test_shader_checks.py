"""The check that conftest.py makes of every shader finds what it is meant to."""

import pytest
import shader_checks

import bridge


@pytest.mark.parametrize(
    ("statement", "is_found"),
    [
        ("let x = S(t & any(vec2(t)));", True),
        ("let x = (n > 1u) | t;", True),
        ("var x = t; x |= n > 1u;", True),
        ("var x = (n & 3) | ~n; x &= n + 1u; let y = t && (t || t); let z = *(&x);", False),
    ],
)
async def test_bitwise_bools(gpu, statement, is_found):
    source = f"struct S {{ b: bool }} fn f(t: bool, n: u32) {{ {statement} }}"
    assert bool(await shader_checks.bitwise_bools(gpu.js.device, source)) == is_found


def test_a_new_shader_is_collected(gpu):
    stop = shader_checks.collect()
    try:
        assert bridge.wgsl_elementwise("x + 9805.0", "x")(1.0).item() == 9806
    finally:
        sources = shader_checks.ours_among(stop())
    assert any("9805.0" in source for source in sources)
