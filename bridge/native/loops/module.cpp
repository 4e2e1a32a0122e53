// The module of the loops that give NumPy's bits.
#include "vector.h"

extern const Kernel arithmetic_kernels[], division_kernels[], reduction_kernels[], cast_kernels[];
KERNEL_LISTS(arithmetic_kernels, division_kernels, reduction_kernels, cast_kernels)
