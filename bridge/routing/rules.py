"""The routing rules: which calls NumPy keeps, and who may take the others, in what order.

The rules that need no plan are a table, which the hooks in C look up too.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from bridge.core import native
from bridge.core.backends import Reason, registry
from bridge.core.dtypes import FLOAT16
from bridge.core.pausing import can_block, is_in_worker
from bridge.core.profiling import Note
from bridge.core.waiting import why_not_block
from bridge.products import descriptor
from bridge.products.normal_form import Geometry
from bridge.products.plan import Plan
from bridge.products.request import Arguments, Request
from bridge.routing import costs
from bridge.routing.estimates import AnyBackend
from bridge.routing.policy import Family, Policy

# The dtypes for which matmul's inner loop is ours.
LOOP_DTYPES = "ilfdFD"

REQUESTED = Reason("requested", "This backend was asked for by name.")
FASTEST = Reason("fastest", "This backend had the lowest predicted time.")
RETRIED = Reason("retried", "This backend had been slower, and was given another try.")
REGROUPED = Reason(
    "non-finite", "Regrouping this einsum's sums could change where it has NaN and Inf."
)


class Kept(NamedTuple):
    """The verdict that NumPy makes a call itself."""

    # None when there is no product to list: the call is malformed, or is someone else's.
    note: Note | None = None
    # matmul's inner loop is still ours from this size up. If it runs, `loop_note` is listed.
    loop_min_flops: float = math.inf
    loop_note: Note | None = None
    # Whether our loop passes on the products that NumPy's does as fast.
    spares_thin: bool = False


class Planned(NamedTuple):
    """The verdict that a call goes to the backends."""

    request: Request
    plan: Plan


def kept_for(reason: Reason) -> Kept:
    return Kept(Note("numpy", *reason))


_ASKED_FOR = kept_for(REQUESTED)
_SMALL = kept_for(Reason("small", "The product is under min_flops, so NumPy kept it."))
_EMPTY = kept_for(Reason("empty", "An axis is empty, so there is nothing to multiply."))
_THIN = kept_for(Reason("thin", "The matrices are so thin that NumPy's own loop is as fast."))
_ELEMENTWISE = kept_for(
    Reason("elementwise", "The einsum sums so little that NumPy's own loop is faster.")
)


def _unusual(what: str) -> Kept:
    detail = f"NumPy arranged the call, since {what}."
    on_simd = Note("simd", "inner-loop", f"{detail} Its inner loop ran on SIMD.")
    return Kept(Note("numpy", "unusual", detail), loop_note=on_simd)


def explained(note: Note, what: str) -> Note:
    """With what Python has since found to be unusual, where C could not tell."""
    if note not in (_NO_ARRAY.note, _NO_ARRAY.loop_note):
        return note
    kept = _unusual(what)
    return (kept.note if note == _NO_ARRAY.note else kept.loop_note) or note


# C borrows the notes in a table, so they are all made here.
_NO_ARRAY = _unusual("an operand is not an array")
_ON_SIMD = Note("simd", "inner-loop", "NumPy arranged the call, and its inner loop ran on SIMD.")
_OF_VECTORS = Kept(
    Note("numpy", "own-loop", "NumPy's own loop is as fast here, or we have none for the dtype."),
    costs.MIN_VECTOR_FLOPS,
    _ON_SIMD,
)
_LOOP_NOTES = {"auto": Note("simd", *FASTEST), "simd": Note("simd", *REQUESTED)}


class Band(NamedTuple):
    below: float
    kept: Kept


class Table(NamedTuple):
    """For each kind of call, what NumPy keeps by its flops. The first band that holds it counts.

    plain: two ndarrays of one of `LOOP_DTYPES` and nothing else, to matmul or to a dot that is one.
    general: any other call on arrays and lists.
    unsized: any other call of those functions, which counts as 0 flops.
    of_vectors: vecdot, matvec, vecmat and vdot. Only our inner loops take these.
    """

    families: Family = Family(0)
    plain: tuple[Band, ...] = ()
    general: tuple[Band, ...] = ()
    unsized: tuple[Band, ...] = ()
    of_vectors: tuple[Band, ...] = ()


def _spares_thin(policy: Policy) -> bool:
    """Whether NumPy keeps the products, of any size, that it is as fast at."""
    return policy.backend == "auto" and policy.min_planned_flops > 0


def _with_loop(kept: Kept, policy: Policy, min_flops: float) -> Kept:
    if policy.verify:
        return kept
    return kept._replace(loop_min_flops=min_flops, spares_thin=_spares_thin(policy))


def table(policy: Policy, has_loops: bool) -> Table:
    """`has_loops`: whether a call that is left to NumPy passes through our inner loops."""
    if policy.backend == "numpy":
        everything = (Band(math.inf, _ASKED_FOR),)
        return Table(policy.families & Family.PRODUCTS, *[everything] * 4)
    empty = Band(1, _EMPTY)
    plain = [empty, Band(policy.min_loop_flops, _SMALL)]
    if has_loops and policy.backend in _LOOP_NOTES and not policy.verify:
        on_simd = Kept(_THIN.note, 0, _LOOP_NOTES[policy.backend], _spares_thin(policy))
        plain.append(Band(costs.MIN_TRANSFER_FLOPS, on_simd))
    no_array = _with_loop(_NO_ARRAY, policy, policy.min_loop_flops)
    unsized = () if policy.strict else (Band(math.inf, no_array),)
    # With axes=, or an out= that broadcasts, only the inner loop sees the call's true size.
    small = _with_loop(_SMALL._replace(loop_note=_ON_SIMD), policy, policy.min_planned_flops)
    general = empty, Band(policy.min_planned_flops, small)
    of_vectors = Band(math.inf, _OF_VECTORS._replace(spares_thin=policy.backend == "auto"))
    return Table(policy.families, tuple(plain), general, unsized, (of_vectors,))


def _is_plain(request: Request) -> bool:
    a, b = request.given[:2]
    return (
        type(a) is type(b) is np.ndarray
        and a.dtype.char == b.dtype.char
        and a.dtype.char in LOOP_DTYPES
        and (request.op == "matmul" or (request.op == "dot" and max(a.ndim, b.ndim) <= 2))
        and request.out is None
        and not request.options
    )


def _is_too_thin(geometry: Geometry, thin: costs.ThinCosts) -> bool:
    """Whether the SIMD kernels could take the product, but no faster than NumPy."""
    if geometry.dtype not in descriptor.RESULT_TYPES or not descriptor.fits(geometry):
        return False
    if native.why_missing():
        return False
    return not native.load().beats_numpy(descriptor.describe(geometry), thin)


@functools.lru_cache(maxsize=1024)
def _is_worthwhile(plan: Plan, is_einsum: bool) -> bool:
    thin = costs.THIN_FOR_EINSUM if is_einsum else costs.THIN
    if len(plan.steps) == 1 and _is_too_thin(plan.steps[0].geometry, thin):
        return False
    if not is_einsum or plan.dtype == FLOAT16:
        return True
    # Stock einsum is slow at sums of products, but good at elementwise work.
    planned = sum(costs.in_einsum_terms(step.geometry) for step in plan.steps)
    return planned < plan.flops / 2 * (len(plan.contraction.inputs) - 1)


def verdict_on(request: Request, plan: Plan, policy: Policy, bands: Table) -> Kept | Planned:
    for below, kept in bands.plain if _is_plain(request) else bands.general:
        if plan.flops < below:
            return kept
    is_einsum = request.op == "einsum"
    if _spares_thin(policy) and not _is_worthwhile(plan, is_einsum):
        return _ELEMENTWISE if is_einsum else _THIN
    return Planned(request, plan)


def _promote_to_loop_dtype(arrays: list[Any]) -> bool:
    dtypes = [getattr(x, "dtype", None) for x in arrays]
    numeric = [x for x in dtypes if isinstance(x, np.dtype) and x.kind in "biufc"]
    return 0 < len(numeric) == len(arrays) and np.result_type(*numeric).char in LOOP_DTYPES


def keep_unusual(what: str, op: str, args: Arguments, policy: Policy, has_loops: bool) -> Kept:
    """For a call that cannot be planned. Under `strict`, only our inner loop can save it."""
    arrays = [x for x in args if hasattr(x, "shape")]
    if policy.backend == "numpy":
        return _ASKED_FOR
    if math.prod(math.prod(x.shape) for x in arrays) * 2 < policy.min_planned_flops:
        return _SMALL
    kept = _unusual(what)
    is_on_simd = has_loops and op == "matmul" and not policy.verify
    if not (is_on_simd and policy.backend in _LOOP_NOTES and _promote_to_loop_dtype(arrays[:2])):
        policy.refuse_if_strict(Reason("unusual", f"Only NumPy can, since {what}."))
    return _with_loop(kept, policy, policy.min_loop_flops)


class Choice(NamedTuple):
    """Who can take a product, best first; if nobody, NumPy does."""

    backends: list[AnyBackend]
    reason: Reason
    # Whether predictions decide the order, and so should be corrected.
    priced: bool


def why_not_wait(policy: Policy, awaited: bool) -> Reason | None:
    if awaited:
        return None
    if policy.suspend is False:
        cause = "suspend=False was given"
    elif not can_block():
        cause = why_not_block()
    elif policy.suspend or is_in_worker or policy.backend != "auto":
        return None
    else:
        cause = (
            "outside a worker, a plain call from JavaScript could run in the middle of it. Run "
            "Python in a worker, or use install(suspend=True) if no such call can do harm"
        )
    return Reason(
        "cannot-wait", f"The call cannot be suspended: {cause}. bridge.aio reaches every backend."
    )


def contenders(geometry: Geometry, policy: Policy) -> list[AnyBackend]:
    return [
        backend
        for backend in registry.values()
        if geometry.dtype in backend.dtypes
        and (geometry.flops >= backend.min_useful_flops or backend.name == policy.backend)
    ]


def choose(geometry: Geometry, policy: Policy, awaited: bool) -> Choice:
    named = registry.get(policy.backend)
    able: list[AnyBackend] = []
    reason: Reason | None = None
    if named is not None and geometry.dtype not in named.dtypes:
        reason = Reason("dtype", f"The {named.name} backend has no {geometry.dtype} product.")
    for backend in contenders(geometry, policy):
        refusal = (
            backend.absence()
            or (why_not_wait(policy, awaited) if backend.waits else None)
            or backend.refusal(geometry, backend is named)
        )
        if refusal is None:
            able.append(backend)
        elif backend is named or (named is None and reason is None):
            reason = refusal
        elif named is None and reason is not None and refusal.detail not in reason.detail:
            reason = Reason(reason.code, f"{reason.detail} {refusal.detail}")
    if named in able:
        return Choice(
            [named, *(x for x in able if x is not named and not x.waits)], REQUESTED, False
        )
    if not able:
        reason = reason or Reason("dtype", f"No backend has a {geometry.dtype} product.")
    if reason is not None and (named is not None or not able):
        policy.refuse_if_strict(reason)
    return Choice(able, reason or FASTEST, len(able) > 1)
