"""Every call that was valid in a release still binds. tests/released.txt lists them."""

import inspect
from inspect import Parameter

import pytest

from tests import public
from tools.server import ROOT

pytestmark = pytest.mark.quick
RELEASED = (ROOT / "tests" / "released.txt").read_text().splitlines()


def valid_calls(written):
    """Each split of the arguments into positional and named, with all of them and the fewest."""
    parameters = inspect.signature(eval(f"lambda {written}: None")).parameters.values()
    kinds = {x.kind for x in parameters}
    named = [x for x in parameters if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]
    for given in (named, [x for x in named if x.default is x.empty]):
        least = sum(x.kind is x.POSITIONAL_ONLY for x in given)
        most = sum(x.kind is not x.KEYWORD_ONLY for x in given)
        for count in range(least, most + 1):
            args, kwargs = given[:count], {x.name: x for x in given[count:]}
            yield args, kwargs
            if Parameter.VAR_KEYWORD in kinds:
                yield args, kwargs | {"any_other": None}
            if Parameter.VAR_POSITIONAL in kinds and given is named and count == most:
                yield [*args, None, None], kwargs


def assert_still_binds(written, function):
    now = inspect.signature(function)
    for args, kwargs in valid_calls(written):
        for name, value in now.bind(*args, **kwargs).arguments.items():
            if isinstance(value, Parameter) and value.kind is not value.POSITIONAL_ONLY:
                assert value.name == name


def test_every_released_call_binds():
    found = public.everything()
    assert RELEASED
    for line in RELEASED:
        name, _, written = line.partition("(")
        assert name in found
        if written:
            assert_still_binds(written[:-1], found[name])


@pytest.mark.parametrize(
    "changed",
    [
        lambda b, a=0, *, c=0: 0,
        lambda a, b, *, c=0: 0,
        lambda a, b=0, /, *, c=0: 0,
        lambda a, *, b=0, c=0: 0,
        lambda a, b=0: 0,
    ],
)
def test_a_breaking_change_is_noticed(changed):
    assert_still_binds("a, b=..., *, c=...", lambda a, b=1, c=2, d=3: 0)
    with pytest.raises((TypeError, AssertionError)):
        assert_still_binds("a, b=..., *, c=...", changed)
