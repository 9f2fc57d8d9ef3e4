//! Correctly rounded `f32` division and square root, for a driver that promises only OpenCL's 2.5
//! and 3 ULP: Intel's GPUs, rusticl (Mesa 22.3) and Oclgrind 21.10 among others.
//!
//! Each takes the significands as whole numbers, so that nothing overflows or is subnormal. The
//! driver's own operation gives a first guess, and the remainder of a close guess is exact and says
//! how to round.

use clarray_core::ir::{BinaryOp, Op, UnaryOp};

/// The body of a function of the `float` operands `a` and `b` that replaces an operation. In the
/// texts below, a `REST_OF` is what a candidate's product leaves of `digits << scale`.
pub fn correctly_rounded(op: Op, has_fma: bool) -> Option<String> {
    // Without the instruction `fma` is a long routine, for which rusticl takes 0.4 s a use to build.
    // A remainder fits 32 bits, so integers that wrap give it too.
    let remainder = |x: &str, y: &str| match has_fma {
        true => format!("fma(-{x}, {y}, (float)digits * (float)(1u << scale))"),
        false => format!("(float)as_int((digits << scale) - (uint){x} * (uint){y})"),
    };
    let (operands, body, factors) = match op {
        Op::Binary(BinaryOp::Div) => (unpack('a') + &unpack('b'), DIVIDE, ["divisor"; 2]),
        Op::Unary(UnaryOp::Sqrt) => (unpack('a'), ROOT, ["guess", "nearest"]),
        _ => return None,
    };
    let body = body.replace("REST_OF_GUESS", &remainder("guess", factors[0]));
    Some(operands + &body.replace("REST_OF_NEAREST", &remainder("nearest", factors[1])))
}

/// Declares the bits of an operand's magnitude, its significand in `2^23..2^24`, and the biased
/// exponent that goes with that, which for a subnormal is below 1.
fn unpack(x: char) -> String {
    format!(
        "const uint {x}_bits = as_uint({x}) & 0x7fffffffu, {x}_shift = max(clz({x}_bits), 8u) - 8u;
        const uint {x}_digits = (({x}_bits << {x}_shift) & 0x7fffffu) | 0x800000u;
        const int {x}_exponent = max((int)({x}_bits >> 23), 1) - (int){x}_shift;\n"
    )
}

/// The quotient of the significands has 24 bits, one more for its half, and one for any rest. A
/// subnormal result is rounded from those, and so only once.
const DIVIDE: &str = "const bool is_less = a_digits < b_digits;
    const uint digits = a_digits, scale = 23u + (uint)is_less;
    const float divisor = (float)b_digits, inverse = 1.0f / divisor;
    const float guess = rint((float)digits * (float)(1u << scale) * inverse);
    const float nearest = guess + rint(REST_OF_GUESS * inverse);
    const float error = REST_OF_NEAREST;
    const float rest = error < 0.0f ? error + divisor : error;
    const uint whole = (uint)nearest - (uint)(error < 0.0f);
    const uint quotient = (whole << 2) | (2.0f * rest >= divisor ? 2u : 0u) | (uint)(rest != 0.0f);
    const int exponent = a_exponent - b_exponent + 127 - (int)is_less;
    const uint dropped = (uint)clamp(3 - exponent, 2, 28);
    const uint rounded = (quotient + (1u << (dropped - 1u)) - 1u + ((quotient >> dropped) & 1u)) >> dropped;
    const uint infinity = 0x7f800000u;
    uint bits = min(((uint)clamp(exponent - 1, 0, 254) << 23) + rounded, infinity);
    bits = ((a_bits == 0u) | (b_bits == infinity)) ? 0u : bits;
    bits = ((a_bits == infinity) | (b_bits == 0u)) ? infinity : bits;
    const bool is_undefined = (a_bits == b_bits) & ((a_bits == 0u) | (a_bits == infinity));
    bits = (is_undefined | (max(a_bits, b_bits) > infinity)) ? 0x7fc00000u : bits;
    return as_float(bits | ((as_uint(a) ^ as_uint(b)) & 0x80000000u));";

/// The root is above `r + 1/2` if the rest is more than `r`, and below `r - 1/2` if it is at most `-r`.
const ROOT: &str = "const uint digits = a_digits, scale = 24u - (uint)(a_exponent & 1);
    const float guess = rint(sqrt((float)digits * (float)(1u << scale)));
    const float nearest = guess + rint(0.5f * REST_OF_GUESS / guess);
    const float rest = REST_OF_NEAREST;
    const uint root = (uint)nearest + (uint)(rest > nearest) - (uint)(rest <= -nearest);
    const uint bits = ((uint)((a_exponent + 125) / 2) << 23) + root;
    const uint special = ((a_bits == 0u) | (as_uint(a) == 0x7f800000u)) ? as_uint(a) : 0x7fc00000u;
    return as_float(as_uint(a) - 1u < 0x7f7fffffu ? bits : special);";
