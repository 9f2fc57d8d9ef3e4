//! Unions and casts of pointers, and what else the preambles of real programs hold.

use clarray::kernel::{ElementwiseKernel, Preamble};

use super::language::check;
use super::{array, assert_says, kernel};
use crate::suite::api::counting;

#[apply(check)]
fn unions_and_casts_of_pointers_see_the_same_bytes() {
    let preamble = "union word { uint u; float f; uchar bytes[4]; short2 halves; };";
    let setup = "union word w = { 0x3f800000u * one }, named = { .f = -2 }, part = w;
        part.bytes[one] = 0xab; float f = one; int2 pair = (int2)(one, 2);
        union { ulong whole; struct { uint low, high; } parts; } wide; wide.whole = 5L << 32 * one;
        uint changed = 0x11223344 * one; ((volatile uchar *)&changed)[one + 1] = 0;
        short row[4] = {1, 2, 3, 4}; *(int *)(row + 2 * one) = 0x00070006;";
    #[rustfmt::skip]
    check(preamble, setup, &[
        ("w.f", 1), ("w.bytes[3]", 0x3f), ("named.u", 0xc000_0000), ("part.u", 0x3f80_ab00),
        ("w.halves.y", 0x3f80), ("sizeof(w) + sizeof(wide)", 12), ("wide.parts.high", 5),
        ("*(uint *)&f", 0x3f80_0000), ("*(long *)&pair", (2 << 32) + 1), ("((int *)&pair)[one]", 2),
        ("changed", 0x1100_3344), ("row[2] * 10 + row[3]", 67), ("((short2 *)row)[one].y", 7),
        ("*(uint *)ones", 1), ("((uchar *)ones)[one - 1]", 1),
    ]);
}

#[apply(check)]
fn a_pointer_of_another_size_reaches_the_same_array_and_no_further() -> clarray::Result<()> {
    let parts = kernel(
        "int *at, int2 *pairs, int *flat",
        "((int *)(pairs + 1))[at[i]] = ((int2 *)flat)[i].y",
    );
    let mut pairs = counting(&[2, 2]);
    parts.run((array(&[-2, 1]), &mut pairs, array(&[0, 7, 0, 9])))?;
    assert_eq!(pairs.to_vec()?, [7, 1, 2, 9]);
    for (at, flat, words) in [(2, 2, "index 2"), (-3, 2, "index -1"), (0, 1, "length 1")] {
        let mut pairs = counting(&[2, 2]);
        parts.run((array(&[at]), &mut pairs, counting(&[flat])))?;
        assert_says(pairs.to_vec(), &["out of bounds", words]);
    }
    Ok(())
}

#[apply(check)]
fn a_preamble_may_hold_what_the_kernel_does_not_use() {
    let preamble = r#"
        #pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
        #define NAMED(stem, ...) stem##_of(__VA_ARGS__)
        #define TRACE(x) printf(#x " is %d\n", x)
        enum mode { WRAP, CLAMP = 4, MIRROR };
        __constant sampler_t nearest = CLK_FILTER_NEAREST;
        __kernel __attribute__((vec_type_hint(float4))) void unused(__read_only image2d_t image, __local half *t) {
            barrier(CLK_LOCAL_MEM_FENCE); TRACE(get_local_id(0));
        }
        void __kernel set(int *to, enum mode m) { *to = m; }
        static inline int sum_of(int a, int b) { _Pragma("unroll") return a + b; }
        extern int sum_of(int, int);"#;
    check(preamble, "int m; set(&m, MIRROR);", &[("NAMED(sum, m, WRAP + one)", 6)]);
}

#[apply(check)]
fn options_define_macros_and_stay_text() -> clarray::Result<()> {
    let parse =
        |preamble| ElementwiseKernel::parse_with(preamble, "int *x", "x[i] = TWICE(A) + B + C");
    let preamble = Preamble::new("#ifndef C\n#define C 100\n#endif").define("TWICE(v)", "2 * v");
    let mut x = array(&[0]);
    parse(preamble.clone().options("-D A=\"(1 + 2)\" -DB -cl-mad-enable -I somewhere -w"))?
        .run(&mut x)?;
    assert_eq!(x.to_vec()?, [107]);
    assert_says(parse(preamble.clone().define("A", "1\n#define B 2")), &["must be one line"]);
    assert_says(parse(preamble.clone().define("A 1 //", "")), &["not the name of a macro"]);
    assert_says(parse(preamble.clone().options("-D")), &["nothing follows -D"]);
    assert_says(parse(preamble.options("A=1")), &["\"A=1\" is not a build option"]);
    Ok(())
}
