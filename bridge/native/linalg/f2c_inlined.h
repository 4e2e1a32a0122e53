// f2c makes a call of each of these, and complex LAPACK has them in its innermost loops.
#pragma once
#include <f2c.h>

#undef d_imag
#undef d_cnjg
#define d_imag(z) ((z)->i)
#define d_cnjg(result, z) (*(result) = (doublecomplex){(z)->r, -(z)->i})
