"""`verify=True`: holds a result against stock NumPy's, within twice the accuracy bound."""

import math
import warnings

import numpy as np

from bridge.core.dtypes import FLOAT16, FLOAT32, NDArray, accumulator_of
from bridge.core.errors import BridgeError
from bridge.products.outcome import call_numpy
from bridge.products.plan import Plan
from bridge.products.request import Request


class Reference:
    """Made before the product runs, since the operands may change while it waits."""

    def __init__(self, request: Request, plan: Plan) -> None:
        self._op, dtype = request.op, plan.dtype
        options = {name: value for name, value in request.options if name == "optimize"}
        operands = list(request.operands)
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if not options or dict(request.options).get("dtype"):
                operands = [x.astype(dtype, copy=False) for x in operands]
            if dtype == FLOAT16:  # stock einsum may sum in float16
                operands = [x.astype(FLOAT32) for x in operands]
            self._expected = np.asarray(call_numpy(request, operands, **options)).astype(dtype)
            if dtype.kind not in "fc":
                self._allowed, self._may_overflow = np.zeros(()), np.False_
                return
            magnitudes = [np.abs(x.astype(np.result_type(x.dtype, float))) for x in operands]
            scale = np.asarray(call_numpy(request, magnitudes, **options))
            terms = math.prod(plan.contraction.sizes.values()) // self._expected.size
            limits = np.finfo(dtype)
            steps = [step.geometry.dtype for step in plan.steps if step.geometry.dtype.kind in "fc"]
            summing = max(float(np.finfo(accumulator_of(step)).eps) for step in steps)
            self._allowed = 2 * (
                (terms + len(operands)) * summing * scale
                + float(limits.eps) * np.abs(self._expected).astype(float)
                + terms * float(limits.tiny)
            )
            self._may_overflow = (scale >= limits.max) & all(np.isfinite(x).all() for x in operands)

    def check(self, result: NDArray, backend: str) -> None:
        expected = self._expected
        with np.errstate(all="ignore"):
            wide = np.result_type(result.dtype, float)
            close = np.abs(result.astype(wide) - expected) <= self._allowed
            same = np.True_
            for part in (np.real, np.imag):
                ours, theirs = part(result), part(expected)
                same = same & ((ours == theirs) | (np.isnan(ours) & np.isnan(theirs)))
            finite = np.isfinite(result) & np.isfinite(expected)
            wrong = ~np.where(finite, close, same | self._may_overflow)
        if wrong.any():
            index = tuple(int(i) for i in np.argwhere(wrong)[0])
            raise BridgeError(
                f"verify: {self._op} on {backend} gave {result[index]} at {index}, where NumPy "
                f"gives {expected[index]}. {wrong.sum()} of {wrong.size} elements are off."
            )
