"""How `auto` corrects its predictions. The times are given, so nothing here depends on a clock."""

import numpy as np
import pytest

import bridge
from bridge.adapters.simd import Simd
from bridge.core.backends import registry
from bridge.routing import execution
from bridge.routing.router import router_for


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


class Timed(Simd):
    """The SIMD kernels, with a prediction and a time that the test sets."""

    def __init__(self, name, clock, seconds):
        self.name, self.clock, self.predicted, self.takes = name, clock, seconds, seconds

    def predict(self, form):
        return self.predicted

    def run(self, work):
        self.clock.now += self.takes
        return super().run(work)


@pytest.fixture
def rivals(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(execution, "perf_counter", clock)
    for name in list(registry):
        monkeypatch.delitem(registry, name)
    pair = Timed("first", clock, 0.010), Timed("second", clock, 0.015)
    for backend in pair:
        monkeypatch.setitem(registry, backend.name, backend)
    router_for.cache_clear()
    return pair


def run(count, side=64):
    a = np.ones((side, side), "f4")
    with bridge.profile() as seen:
        assert all((bridge.matmul(a, a) == side).all() for _ in range(count))
    return seen.calls


def test_a_backend_that_is_slower_than_it_said_loses_its_place_at_that_size(rivals):
    rivals[0].takes = 0.1
    names = [call.backend for call in run(12)]
    assert (names[0], names[-6:]) == ("first", ["second"] * 6)
    assert run(1, side=256)[0].backend == "first"


def test_one_slow_call_does_not_unseat_a_clear_winner(rivals):
    rivals[1].predicted = rivals[1].takes = 0.03
    run(3)
    rivals[0].takes = 5.0
    run(1)
    rivals[0].takes = 0.01
    assert {call.backend for call in run(20)} == {"first"}


def test_a_loser_that_has_become_faster_wins_again(rivals):
    run(5)
    rivals[1].takes = 0.002
    calls = run(60)
    retried = [call.reason for call in calls].index("retried")
    assert {call.backend for call in calls[:retried]} == {"first"}
    assert {call.backend for call in calls[retried:]} == {"second"}


def test_trying_a_loser_again_costs_little(rivals):
    reasons = [call.reason for call in run(600)]
    assert 2 <= reasons.count("retried") <= 4
    rivals[1].predicted = 1.0
    assert {call.backend for call in run(600)} == {"first"}


def test_calls_too_short_for_the_clock_teach_nothing(rivals):
    rivals[0].predicted, rivals[0].takes = 1e-5, 9e-4
    rivals[1].predicted = 1e-4
    assert {call.backend for call in run(30)} == {"first"}
