"""The figures by which routes are weighed. Rates that depend on the device are measured there."""

from typing import NamedTuple

from bridge.products.normal_form import A, B, Geometry

# Under these sizes, getting to a backend costs more than it saves. The first is for calls that C
# can hand to the kernel itself, and the second for those that Python must plan.
MIN_LOOP_FLOPS = 2048.0
MIN_PLANNED_FLOPS = 131072.0
# Under this size no backend with memory of its own beats SIMD.
MIN_TRANSFER_FLOPS = 2.0**24
# Starting and measuring the GPU takes about a second, so `auto` does it only once it has seen
# enough work to expect more.
FLOPS_WORTH_A_GPU_START = 1.6e10
# What Python spends on a trip to the GPU, which the measured latency leaves out.
GPU_PLANNING_SECONDS = 2e-4
# Under this size, workers cannot win back their round trip.
MIN_THREADED_FLOPS = 2.0**26
# `auto` starts workers in the background once they would have saved as long as starting takes.
WORKERS_START_SECONDS = 0.1
WORKERS_TRIP_SECONDS, WORKERS_TILE_SECONDS = 6e-4, 5e-5
# A byte that goes to or from a worker costs as much as reading this many.
WORKERS_BYTE_COST = 3
# NumPy keeps what is smaller than these. A convolution's work is its number of multiplications.
MIN_VECTOR_FLOPS = 16384.0
MIN_LINALG_SIDE, MIN_CHOLESKY_SIDE = 48, 80
MIN_SORTED_LENGTH, MIN_SORTED_SIZE = 32, 2048
MIN_CONVOLUTION_TAPS, MIN_CONVOLUTION_WORK = 12, 2**17
MIN_INDEXED, MIN_SHORT_ROWS, MIN_REDUCED_SHORT_ROWS = 128, 12_288, 4096
# Reading and setting the legacy generator's state takes as long as thousands of draws.
MIN_DRAWS, MIN_LEGACY_DRAWS = 8192, 16384
# SciPy keeps what is smaller than these: a column's length, multiplications, and a side.
MIN_BLAS_COLUMN, MIN_BLAS_WORK, MIN_FACTORED_SIDE = 64, 2**15, 48
MIN_FILTERED_SIZE, MIN_FILTER_WORK, MIN_TRANSFORMED_SIZE = 2**16, 2**18, 2**15
# The cost of a multiply-add on SIMD, relative to float32's.
SIMD_WORK = {"f2": 1, "f4": 1, "f8": 2, "i4": 2, "c8": 4, "c16": 8}


class ThinCosts(NamedTuple):
    """Nanoseconds on one core, for one matrix of a product. Only their ratios matter.

    They are fixed, and not measured on the device, so that a small product gives the same bits on
    every run. `call` is paid once, `store` for each result, `read` for each element that is
    copied, and `term` for each multiply-add, which in our kernels is one of whole vectors.
    """

    packed_call: float = 120
    packed_store: float = 1.2
    packed_complex_store: float = 2.9
    packed_read: float = 1.3
    packed_complex_read: float = 1
    packed_term: float = 0.22
    skinny_call: float = 90
    dots_store: float = 7.5
    rows_store: float = 3
    skinny_read: float = 1.8
    skinny_term: float = 0.5
    numpy_call: float = 10
    numpy_store: float = 2
    numpy_term: float = 1.2
    numpy_half_term: float = 3
    numpy_complex_term: float = 1.5
    # The share of NumPy's time that ours must stay under, since the figures are rough.
    margin: float = 0.7


THIN = ThinCosts()
# einsum has no loop of its own for complex sums, and adds each term through memory.
THIN_FOR_EINSUM = ThinCosts(numpy_complex_term=4)


def in_einsum_terms(geometry: Geometry) -> float:
    """A planned step's cost, as the number of terms that stock einsum would sum in that time."""
    short = min(geometry.m, geometry.n)
    long, operand = (geometry.rows, A) if geometry.m > short else (geometry.cols, B)
    # Stock einsum sweeps along an axis whose elements are adjacent, which is fast for few terms.
    sweeps = bool(long) and long[-1].strides[operand] == geometry.dtypes[operand].itemsize
    is_thin = (geometry.k < 16 and short == 1) or (sweeps and geometry.k * short <= 6)
    return geometry.flops * (1.0 if is_thin else 0.1) + geometry.count * 4


class Link(NamedTuple):
    """The way to a device: seconds for a round trip, and bytes a second."""

    latency: float = 1e-3
    upload: float = 1e9
    download: float = 1e9

    def seconds(self, geometry: Geometry) -> float:
        """To send the operands and fetch the result."""
        a, b, c = (count * geometry.dtype.itemsize for count in geometry.elements)
        return self.latency + (a + b) / self.upload + c / self.download
