/* What `#include <pyopencl-complex.h>` gives a program: PyOpenCL's names for complex numbers.
   `cdouble_t` is there if PYOPENCL_DEFINE_CDOUBLE is defined. */

#ifndef CLARRAY_COMPLEX_H
#define CLARRAY_COMPLEX_H

#define CLARRAY_FN static inline

/* The type `C_t`, whose parts are `T`, and its functions. */
#define CLARRAY_COMPLEX(T, C) \
    typedef union { \
        struct { T real, imag; }; \
        struct { T x, y; }; \
    } C##_t; \
    CLARRAY_FN C##_t C##_new(T re, T im) { C##_t z; z.real = re; z.imag = im; return z; } \
    CLARRAY_FN C##_t C##_fromreal(T re) { return C##_new(re, 0); } \
    CLARRAY_FN T C##_real(C##_t z) { return z.real; } \
    CLARRAY_FN T C##_imag(C##_t z) { return z.imag; } \
    CLARRAY_FN T C##_abs(C##_t z) { return hypot(z.x, z.y); } \
    CLARRAY_FN T C##_abs_squared(C##_t z) { return z.x * z.x + z.y * z.y; } \
    CLARRAY_FN C##_t C##_neg(C##_t z) { return C##_new(-z.x, -z.y); } \
    CLARRAY_FN C##_t C##_conj(C##_t z) { return C##_new(z.x, -z.y); } \
    CLARRAY_FN C##_t C##_add(C##_t z, C##_t w) { return C##_new(z.x + w.x, z.y + w.y); } \
    CLARRAY_FN C##_t C##_addr(C##_t z, T r) { return C##_new(z.x + r, z.y); } \
    CLARRAY_FN C##_t C##_radd(T r, C##_t z) { return C##_addr(z, r); } \
    CLARRAY_FN C##_t C##_sub(C##_t z, C##_t w) { return C##_add(z, C##_neg(w)); } \
    CLARRAY_FN C##_t C##_mulr(C##_t z, T r) { return C##_new(z.x * r, z.y * r); } \
    CLARRAY_FN C##_t C##_rmul(T r, C##_t z) { return C##_mulr(z, r); } \
    CLARRAY_FN C##_t C##_mul(C##_t z, C##_t w) { \
        return C##_new(z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x); \
    } \
    CLARRAY_FN C##_t C##_fma(C##_t z, C##_t w, C##_t s) { \
        return C##_new(fma(z.x, w.x, fma(-z.y, w.y, s.x)), fma(z.x, w.y, fma(z.y, w.x, s.y))); \
    } \
    CLARRAY_FN C##_t C##_divider(C##_t z, T r) { return C##_new(z.x / r, z.y / r); } \
    /* The divisor is scaled to a length near 1, so that its square cannot overflow. */ \
    CLARRAY_FN C##_t C##_divide(C##_t z, C##_t w) { \
        const T scale = fmax(fabs(w.x), fabs(w.y)); \
        const C##_t unit = C##_divider(w, scale); \
        const C##_t inverse = C##_divider(C##_conj(unit), C##_abs_squared(unit)); \
        return C##_divider(C##_mul(z, inverse), scale); \
    } \
    CLARRAY_FN C##_t C##_rdivide(T r, C##_t z) { return C##_divide(C##_fromreal(r), z); } \
    CLARRAY_FN C##_t C##_exp(C##_t z) { return C##_mulr(C##_new(cos(z.y), sin(z.y)), exp(z.x)); } \
    CLARRAY_FN C##_t C##_log(C##_t z) { return C##_new(log(C##_abs(z)), atan2(z.y, z.x)); } \
    CLARRAY_FN C##_t C##_pow(C##_t z, C##_t w) { \
        if (w.x == 0 && w.y == 0) return C##_fromreal(1); \
        if (z.x == 0 && z.y == 0 && w.x > 0) return C##_fromreal(0); \
        return C##_exp(C##_mul(C##_log(z), w)); \
    } \
    CLARRAY_FN C##_t C##_powr(C##_t z, T r) { return C##_pow(z, C##_fromreal(r)); } \
    CLARRAY_FN C##_t C##_rpow(T r, C##_t z) { return C##_pow(C##_fromreal(r), z); } \
    /* The larger part comes from a sum, and the smaller from a quotient, so nothing cancels. */ \
    CLARRAY_FN C##_t C##_sqrt(C##_t z) { \
        const T large = sqrt(C##_abs(z) / 2 + fabs(z.x) / 2); \
        const T small = large == 0 ? 0 : fabs(z.y) / (2 * large); \
        return C##_new(z.x < 0 ? small : large, copysign(z.x < 0 ? large : small, z.y)); \
    } \
    CLARRAY_FN C##_t C##_sinh(C##_t z) { return C##_new(sinh(z.x) * cos(z.y), cosh(z.x) * sin(z.y)); } \
    CLARRAY_FN C##_t C##_cosh(C##_t z) { return C##_new(cosh(z.x) * cos(z.y), sinh(z.x) * sin(z.y)); } \
    /* The formula for the tanh of a sum, in which no term overflows. */ \
    CLARRAY_FN C##_t C##_tanh(C##_t z) { \
        const T along = tanh(z.x), across = tan(z.y), secant = 1 / cosh(z.x); \
        const C##_t top = C##_new(along * (1 + across * across), across * secant * secant); \
        return C##_divider(top, 1 + along * along * across * across); \
    } \
    /* The circular functions are the hyperbolic ones with the axes exchanged. */ \
    CLARRAY_FN C##_t C##_exchanged(C##_t z) { return C##_new(z.y, z.x); } \
    CLARRAY_FN C##_t C##_sin(C##_t z) { return C##_exchanged(C##_sinh(C##_exchanged(z))); } \
    CLARRAY_FN C##_t C##_cos(C##_t z) { return C##_conj(C##_cosh(C##_exchanged(z))); } \
    CLARRAY_FN C##_t C##_tan(C##_t z) { return C##_exchanged(C##_tanh(C##_exchanged(z))); }

CLARRAY_COMPLEX(float, cfloat)
#define cfloat_cast(z) cfloat_new((z).real, (z).imag)

#endif

#if defined(PYOPENCL_DEFINE_CDOUBLE) && !defined(cdouble_cast)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
CLARRAY_COMPLEX(double, cdouble)
#define cdouble_cast(z) cdouble_new((z).real, (z).imag)
#endif
