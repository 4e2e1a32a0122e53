"""The hooks for `np.linalg`, which computes in float64 and complex128 whatever it is given."""

import numpy as np

from bridge.core import native
from bridge.core.errors import warn_caller
from bridge.patch import sites
from bridge.patch.hooks import Row
from bridge.routing import costs
from bridge.routing.policy import Family

# In the order of ROUTINES in bridge/native/linalg/loops.cpp: NumPy's ufunc, the name in a profile,
# the signature, and the type codes, in which x is first d and then D.
_UFUNCS = [
    ("solve", "solve", "(m,m),(m,n)->(m,n)", "xxx"),
    ("solve1", "solve", "(m,m),(m)->(m)", "xxx"),
    ("inv", "inv", "(m,m)->(m,m)", "xx"),
    ("det", "det", "(m,m)->()", "xx"),
    ("slogdet", "slogdet", "(m,m)->(),()", "xxd"),
    ("cholesky_lo", "cholesky", "(m,m)->(m,m)", "xx"),
    ("cholesky_up", "cholesky", "(m,m)->(m,m)", "xx"),
    ("eigh_lo", "eigh", "(m,m)->(m),(m,m)", "xdx"),
    ("eigh_up", "eigh", "(m,m)->(m),(m,m)", "xdx"),
    ("eigvalsh_lo", "eigvalsh", "(m,m)->(m)", "xd"),
    ("eigvalsh_up", "eigvalsh", "(m,m)->(m)", "xd"),
    ("eig", "eig", "(m,m)->(m),(m,m)", "xDD"),
    ("eigvals", "eigvals", "(m,m)->(m)", "xD"),
    ("svd", "svd", "(m,n)->(p)", "xd"),
    ("svd_s", "svd", "(m,n)->(m,p),(p),(p,n)", "xxdx"),
    ("svd_f", "svd", "(m,n)->(m,m),(p),(n,n)", "xxdx"),
    ("qr_r_raw", "qr", "(m,n)->(p)", "xx"),
    ("qr_reduced", "qr", "(m,n),(k)->(m,k)", "xxx"),
    ("qr_complete", "qr", "(m,n),(n)->(m,m)", "xxx"),
    ("lstsq", "lstsq", "(m,n),(m,nrhs),()->(n,nrhs),(nrhs),(),(p)", "xxdxdid"),
]


def _load() -> int:
    try:
        return native.load_linalg()
    except OSError as error:
        warn_caller(RuntimeWarning(f"np.linalg stays slow, since our LAPACK did not load: {error}"))
        return 0


def _row(number: int) -> Row:
    (ufunc, op, signature, codes), dtype = _UFUNCS[number // 2], "dD"[number % 2]
    codes = codes.replace("x", dtype)

    def find() -> np.ufunc:
        found: np.ufunc = getattr(vars(np.linalg)["_umath_linalg"], ufunc)
        return found

    def probe() -> object:
        inputs = signature.partition("->")[0][1:-1].split("),(")
        ranks = [axes.count(",") + bool(axes) for axes in inputs]
        return find()(
            *[np.zeros((1,) * rank, code) for rank, code in zip(ranks, codes, strict=False)]
        )

    return Row(
        f"linalg.{op}",
        Family.LINALG,
        sites.loop(find, codes, signature),
        "square linalg" if signature.startswith("(m,m)") else "rectangular linalg",
        probe,
        number,
        costs.MIN_CHOLESKY_SIDE if op == "cholesky" else costs.MIN_LINALG_SIDE,
        f"linalg.{op}",
        _load,
        compares=False,
    )


ROWS = [_row(number) for number in range(2 * len(_UFUNCS))]
