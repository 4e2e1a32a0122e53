"""What a backend must answer, and the registry of those that are present."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, TypeVar

from bridge.core.dtypes import DType, NDArray
from bridge.core.errors import BackendUnavailable
from bridge.core.waiting import Steps

NAMES = ("auto", "numpy", "simd", "threads", "webgpu", "tfjs", "onnx")

# Bits of `Backend.run`'s result: what happened while rounding to float16.
OVERFLOWED, UNDERFLOWED = 1, 2

Form = TypeVar("Form")
Work = TypeVar("Work")


class Reason(NamedTuple):
    """Why a call went where it did: a stable code, and a sentence."""

    code: str
    detail: str


class Declined(Exception):
    """Raised by `Backend.run` to pass a product on to the next backend."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = Reason(code, detail)
        # After a wait: the operands as they were before it, at their own strides.
        self.operands: tuple[NDArray, NDArray] | None = None


class Backend(ABC, Generic[Form, Work]):
    """Prices and runs products. `Form` is a product's geometry, and `Work` adds its arrays."""

    name: str
    dtypes: tuple[DType, ...]
    # Below this, `auto` does not consider the backend.
    min_useful_flops = 0.0

    @property
    def waits(self) -> bool:
        """Whether a product suspends its caller."""
        return False

    def start_for(self, form: Form, named: bool) -> Steps[None] | None:
        """Something to wait for before this product is priced, if it is worth the wait."""
        return None

    def absence(self) -> Reason | None:
        """Why it can take nothing on this host, however it is called."""
        return None

    def basis(self) -> Hashable:
        """What its predictions rest on. Corrections start afresh when this changes."""
        return None

    def direct(self, form: Form) -> Callable[[NDArray, NDArray, NDArray], int] | None:
        """`run` as a plain function of the three arrays, if that can neither wait nor decline."""
        return None

    @abstractmethod
    def refusal(self, form: Form, named: bool) -> Reason | None:
        """Why this product, whose dtype is one of `dtypes`, cannot be taken."""

    @abstractmethod
    def predict(self, form: Form) -> float:
        """Seconds that the product would take, transfers included."""

    @abstractmethod
    def run(self, work: Work) -> Steps[int]:
        """Fill the output and return the rounding flags, or raise `Declined`.

        The operands must be fully read before the first yield.
        """

    @abstractmethod
    def status(self) -> str:
        """One line for `bridge.info()`."""


registry: dict[str, Backend[Any, Any]] = {}


def register(backend: Backend[Any, Any]) -> None:
    registry[backend.name] = backend


def how_to_register(name: str) -> str:
    module = {"tfjs": "tf", "onnx": "ort"}[name]
    return f"not registered. Run `from bridge.adapters import {name}; await {name}.use({module})`"


def check_name(name: str) -> None:
    if name not in NAMES:
        raise ValueError(f"Unknown backend {name!r}. The names are {', '.join(map(repr, NAMES))}.")
    if name not in registry and name not in ("auto", "numpy"):
        raise BackendUnavailable(f"The {name!r} backend is {how_to_register(name)}.")
