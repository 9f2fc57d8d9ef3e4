//! Philox in OpenCL C.

use clarray_core::dtype::Prim;
use clarray_core::ir::philox::{KEY_STEPS, MULTIPLIERS, ROUNDS};

/// The body of a function that gives word `a` of stream `b` under key `c`. Once the calls for
/// neighbouring words are inlined, the compiler finds that they share a block.
pub fn philox(word: Prim) -> String {
    let ([first, second], [step0, step1]) = (MULTIPLIERS, KEY_STEPS);
    let (shift, chosen) = match word {
        Prim::U32 => (2, "(a & 2) ? ((a & 1) ? w3 : w2) : ((a & 1) ? w1 : w0)"),
        _ => (1, "(a & 1) ? (ulong)w3 << 32 | w2 : (ulong)w1 << 32 | w0"),
    };
    let round = format!(
        "even = (ulong)w0 * {first:#x}u, odd = (ulong)w2 * {second:#x}u;
            w0 = (uint)(odd >> 32) ^ w1 ^ key0, w1 = (uint)odd, key0 += {step0:#x}u;
            w2 = (uint)(even >> 32) ^ w3 ^ key1, w3 = (uint)even, key1 += {step1:#x}u;\n"
    );
    format!(
        "const ulong block = a >> {shift};
            uint w0 = (uint)block, w1 = (uint)(block >> 32), w2 = (uint)b, w3 = (uint)(b >> 32);
            uint key0 = (uint)c, key1 = (uint)(c >> 32);
            ulong even, odd;
            {}return {chosen};",
        round.repeat(ROUNDS)
    )
}
