"""The check that is made of every suite's shaders finds what it is meant to."""

import pytest

from tests.shaders import complaint_about


@pytest.mark.parametrize(
    ("statement", "is_found"),
    [
        ("let x = S(t & any(vec2(t)));", True),
        ("let x = (n > 1u) | t;", True),
        ("var x = t; x |= n > 1u;", True),
        ("let x: f32 = n;", True),
        ("var x = (n & 3u) | ~n; x &= n + 1u; let y = t && (t || t); let z = *(&x);", False),
    ],
)
def test_what_naga_finds(statement, is_found):
    source = f"struct S {{ b: bool }} fn f(t: bool, n: u32) {{ {statement} }}"
    assert bool(complaint_about(source)) == is_found


def test_a_programs_shaders_are_checked(inside, tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "import bridge\nf = bridge.wgsl_elementwise('f32((x > 0.0) & (x < 9805.0))', 'x')\n"
        "assert f(1.0).item() == 1"
    )
    with pytest.raises(AssertionError, match="9805"):
        inside(program)
