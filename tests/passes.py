"""Runs another project's tests under `install()`, and those that do not pass on stock too."""

import contextlib
import io
import itertools
import re
from collections import Counter

import numpy as np
import pytest
from pyodide.ffi import run_sync

import bridge
from bridge.core.backends import registry
from tests import libraries


def name_of(backend):
    return re.split("[:/]", backend)[0]


class Passes:
    """Runs each selected test once for each backend, so that the files are collected once."""

    def __init__(self, backends, is_selected):
        self.outcomes = {backend: {} for backend in [*backends, "stock"]}
        self.calls = {backend: Counter() for backend in backends}
        self.loops = Counter()
        self.failures = {}
        self.backend = "stock"
        self.is_selected = is_selected

    def pytest_collection_modifyitems(self, items):
        items[:] = filter(self.is_selected, items)

    def needs_stock(self, item):
        return any(self.outcomes[name].get(item.nodeid) != "passed" for name in self.calls)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        for backend in self.calls:
            if backend == "webgpu/float32":
                registry["webgpu"].dtypes = (np.dtype("f4"),)
            if ":" in backend:
                run_sync(libraries.use(backend))
            with bridge.install(name_of(backend), min_flops=0), bridge.profile() as seen:
                self.run_each(backend, session.items)
            self.calls[backend].update(call.backend for call in seen.calls)
            self.loops.update({name: loop.calls for name, loop in seen.loops.items()})
        self.run_each("stock", list(filter(self.needs_stock, session.items)))
        return True

    def run_each(self, backend, items):
        self.backend = backend
        for item, following in itertools.pairwise([*items, None]):
            item._initrequest()
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.outcomes[self.backend][report.nodeid] = report.outcome
            self.failures[self.backend, report.nodeid] = report.longreprtext

    def check(self, root, files, *options):
        """Fails if a test ends differently on stock, or if few passed."""
        flags = ["-q", "--tb=short", "-p", "no:faulthandler", "-p", "no:cacheprovider"]
        flags += ["--capture=sys", "--assert=plain", "--rootdir", str(root), *options]
        with contextlib.redirect_stdout(io.StringIO()) as log:
            pytest.main([*flags, *(str(root / file) for file in files)], plugins=[self])
        stock = self.outcomes["stock"]
        print("the others, on stock:", dict(Counter(stock.values())))
        print("calls of each loop:", dict(self.loops))
        for backend, calls in self.calls.items():
            outcomes = self.outcomes[backend]
            print(f"{backend}:", dict(Counter(outcomes.values())), "calls:", dict(calls))
            differing = [test for test in stock if outcomes.get(test) != stock[test]]
            for test in differing:
                print(test, self.failures.get((backend, test)), sep="\n")
            assert not differing
            assert list(outcomes.values()).count("passed") > 300, log.getvalue()
