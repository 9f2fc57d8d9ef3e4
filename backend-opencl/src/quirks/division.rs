//! Correctly rounded `f32` division and square root, for a driver that promises only OpenCL's 2.5
//! and 3 ULP: Intel's GPUs, rusticl (Mesa 22.3) and Oclgrind 21.10 among others.
//!
//! Each takes the significands as whole numbers, so that nothing overflows or is subnormal. The
//! driver's own operation gives a first guess, and `fma` gives the remainder of a close guess
//! exactly, which says how to round.

use clarray_core::ir::{BinaryOp, Op, UnaryOp};

/// The body of a function of the `float` operands `a` and `b` that replaces an operation.
pub fn correctly_rounded(op: Op) -> Option<String> {
    match op {
        Op::Binary(BinaryOp::Div) => Some([&unpack('a'), &unpack('b'), DIVIDE].concat()),
        Op::Unary(UnaryOp::Sqrt) => Some(unpack('a') + ROOT),
        _ => None,
    }
}

/// Declares the bits of an operand's magnitude, its significand in `2^23..2^24`, and the biased
/// exponent that goes with that, which for a subnormal is below 1.
fn unpack(x: char) -> String {
    format!(
        "const uint {x}_bits = as_uint({x}) & 0x7fffffffu, {x}_shift = max(clz({x}_bits), 8u) - 8u;
        const float {x}_digits = (float)((({x}_bits << {x}_shift) & 0x7fffffu) | 0x800000u);
        const int {x}_exponent = max((int)({x}_bits >> 23), 1) - (int){x}_shift;\n"
    )
}

/// The quotient of the significands has 24 bits, one more for its half, and one for any rest. A
/// subnormal result is rounded from those, and so only once.
const DIVIDE: &str = "const bool is_less = a_digits < b_digits;
    const float dividend = a_digits * (is_less ? 0x1p24f : 0x1p23f), inverse = 1.0f / b_digits;
    const float guess = rint(dividend * inverse);
    const float nearest = guess + rint(fma(-guess, b_digits, dividend) * inverse);
    const float error = fma(-nearest, b_digits, dividend);
    const float rest = error < 0.0f ? error + b_digits : error;
    const uint whole = (uint)nearest - (uint)(error < 0.0f);
    const uint digits = (whole << 2) | (2.0f * rest >= b_digits ? 2u : 0u) | (uint)(rest != 0.0f);
    const int exponent = a_exponent - b_exponent + 127 - (int)is_less;
    const uint dropped = (uint)clamp(3 - exponent, 2, 28);
    const uint rounded = (digits + (1u << (dropped - 1u)) - 1u + ((digits >> dropped) & 1u)) >> dropped;
    const uint infinity = 0x7f800000u;
    uint bits = min(((uint)clamp(exponent - 1, 0, 254) << 23) + rounded, infinity);
    bits = (a_bits == 0u) | (b_bits == infinity) ? 0u : bits;
    bits = (a_bits == infinity) | (b_bits == 0u) ? infinity : bits;
    const bool is_undefined = (a_bits == b_bits) & ((a_bits == 0u) | (a_bits == infinity));
    bits = is_undefined | (max(a_bits, b_bits) > infinity) ? 0x7fc00000u : bits;
    return as_float(bits | ((as_uint(a) ^ as_uint(b)) & 0x80000000u));";

/// The root is above `r + 1/2` if the rest is more than `r`, and below `r - 1/2` if it is at most `-r`.
const ROOT: &str = "const float square = a_digits * ((a_exponent & 1) != 0 ? 0x1p23f : 0x1p24f);
    const float guess = rint(sqrt(square));
    const float nearest = guess + rint(0.5f * fma(-guess, guess, square) / guess);
    const float rest = fma(-nearest, nearest, square);
    const uint digits = (uint)nearest + (uint)(rest > nearest) - (uint)(rest <= -nearest);
    const uint bits = ((uint)((a_exponent + 125) / 2) << 23) + digits;
    const uint special = (a_bits == 0u) | (as_uint(a) == 0x7f800000u) ? as_uint(a) : 0x7fc00000u;
    return as_float(as_uint(a) - 1u < 0x7f7fffffu ? bits : special);";
