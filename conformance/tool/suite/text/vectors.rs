//! Vector types in text, and the arrays that hold them.

use clarray::kernel::{ElementwiseKernel, Preamble, ReductionKernel};
use clarray::prelude::*;

use super::language::{check, check_with};
use super::{array, assert_says, kernel};
use crate::suite::api::{counting, values};

#[apply(check)]
fn vectors_have_opencls_literals_swizzles_and_operators() {
    let setup = "int4 v = (int4)(one, (int2)(2, 3), 4), w = v; uchar2 u = (uchar2)(200 * one);
        w.s30 = v.lo; w.hi.x++; int3 t = v.xyz; t.hi = (int2)(8, 9); int2 pairs[2] = {1, 2, {3, 4}};
        struct { char c; int3 v; } s = {1, t}; int8 e = (int8)(v, w); e[one + 4] = 50;";
    #[rustfmt::skip]
    check("", setup, &[
        ("w.x * 1000 + w.y * 100 + w.z * 10 + w.w", 2241), ("v.wzyx.odd.x", 3), ("t.z", 8),
        ("(u + u).y", 144), ("(u << 9).x", 144), ("(v > 2).z", -1), ("(v > 2).y", 0), ("(!v).x", 0),
        ("(v && v - 1).x", 0), ("(2 - v).w", -2), ("(v == 2 ? v : -v).y", 2), ("(v ? 1 : 7).x", 7),
        ("select(v, w, (int4)(1, 0, 0, -1)).x", 1), ("select(v, w, (int4)(1, 0, 0, -1)).w", 1),
        ("any(v == 3) + 2 * all(v == 3) + 4 * all(-v) + 8 * any(one)", 5), ("pairs[one].x", 3),
        ("sizeof(int3) + sizeof(s) + vec_step(t)", 52), ("s.v.z", 8), ("e.s5 + e.hi.x", 52),
        ("convert_uchar4_sat(v * 100).z", 255), ("convert_int2_rtn((float2)(-0.5f * one)).x", -1),
        ("as_uint((uchar4)(one, 2, 3, 4))", 0x0403_0201), ("as_short2(one << 17).y", 2),
        ("clamp(v, 2, 3).x", 2), ("isnan((float2)(NAN, one)).x", -1), ("(int4)(5, 6, 7, 8).z", 7),
        ("shuffle(v, (uint2)(7, one)).x", 4), ("shuffle2(v, w, (uint2)(5 + one)).y", 4),
    ]);
}

#[apply(check)]
fn geometric_functions_neither_overflow_nor_vanish() {
    let setup =
        "float3 v = (float3)(2, 3, 6) * one; float2 cosine, sine = sincos(v.xy * 0, &cosine);";
    #[rustfmt::skip]
    let cases = [
        ("dot(v, v.zyx)", 33.0), ("length(v)", 7.0), ("fast_length(-one * 2.0f)", 2.0),
        ("distance(v.xy, (float2)(5, 7))", 5.0), ("length(v * 0x1p100f)", 7.0 * 2f32.powi(100)),
        ("length(v * 0x1p-100f)", 7.0 * 2f32.powi(-100)), ("normalize(v * 0x1p120f).y", 3.0 / 7.0),
        ("normalize(v * 0).x", 0.0), ("normalize((float2)(-INFINITY, one)).x", -1.0),
        ("cross(v, (float3)(1, 0, 0)).y", 6.0), ("cross(v.xyzz, v.zyxx).w", 0.0),
        ("pown(v, 2).z", 36.0), ("mix(v, v.zzz, 0.5).x", 4.0), ("cosine.y + sine.x", 1.0),
    ];
    check_with(("", setup), &cases, |found: f32, want| (found - want).abs() <= 1e-6 * want.abs());
}

#[apply(check)]
fn a_pointer_to_float2_takes_complex_numbers_or_a_last_axis_of_two() -> clarray::Result<()> {
    let turn = kernel("float2 by, const float2 *x, float2 *y", "y[i] = x[i].yx * by + n");
    let (x, mut y) = (array(&[Complex32::new(1.0, 2.0)]), array(&[Complex32::ZERO]));
    turn.run(([1.0, -1.0], &x, &mut y))?;
    assert_eq!(y.to_vec()?, [Complex32::new(3.0, 0.0)]);

    // An expression, a transpose, and columns that start in the middle of a pair.
    let (x, by) = (counting(&[2, 2]).cast::<f32>(), Complex32::new(1.0, 10.0));
    let mut wide = counting(&[2, 3]).cast::<f32>().eval()?;
    turn.run((by, &x, wide.slice_mut(s![.., 1..])?))?;
    assert_eq!(wide.to_vec()?, [0.0, 3.0, 2.0, 3.0, 5.0, 22.0]);
    let mut y = x.eval()?;
    let before = y.clone();
    turn.run((array(&[1.0f32, 1.0]), before.t(), &mut y))?;
    assert_eq!(
        (y.to_vec()?, before.to_vec()?),
        (vec![4.0, 2.0, 5.0, 3.0], vec![0.0, 1.0, 2.0, 3.0])
    );

    assert_says(turn.run((by, array(&[0.0f32; 4]), &mut y)), &["`x`", "last axis of 2", "[4]"]);
    assert_says(turn.run(([1.0; 3], &x, &mut y)), &["`by`", "vector of 3"]);
    Ok(())
}

#[apply(check)]
fn three_components_may_have_a_fourth_number_after_them_which_is_kept() -> clarray::Result<()> {
    let fill = kernel("int3 *v", "v[i] = (int3)(10, 20, 30) + (int)i");
    let (mut packed, mut padded) = (counting(&[2, 3]), counting(&[2, 4]));
    let _shared = padded.clone();
    fill.run(&mut packed)?;
    fill.run(&mut padded)?;
    assert_eq!(packed.to_vec()?, [10, 20, 30, 11, 21, 31]);
    assert_eq!(padded.to_vec()?, [10, 20, 30, 3, 11, 21, 31, 7]);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Pair(i32, i32);

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Particle {
    place: Complex32,
    cell: Pair,
}

#[apply(check)]
fn a_member_that_is_a_vector_takes_any_rust_type_of_its_numbers() -> clarray::Result<()> {
    let preamble = Preamble::new("typedef struct { float2 place; int2 cell; } particle;");
    let locate = ElementwiseKernel::parse_with(
        preamble,
        "particle *p",
        "p[i].cell = convert_int2(p[i].place)",
    )?;
    let place = Complex32::new(2.5, -3.5);
    let mut particles = array(&[Particle { place, cell: Pair(0, 0) }]);
    locate.run(&mut particles)?;
    assert_eq!(particles.to_vec()?, [Particle { place, cell: Pair(2, -3) }]);
    Ok(())
}

#[apply(check)]
fn a_reduction_of_vectors_gives_an_element_of_them_or_a_last_axis() -> clarray::Result<()> {
    let x = counting(&[2, 3]);
    let moments =
        ReductionKernel::<i32>::parse("int *x", "(int3)(1, x[i], x[i] * x[i])", "a + b", "0")?;
    let each_row = moments.run_axis(1, &x)?;
    assert_eq!((each_row.shape(), values(&each_row)), (&[2, 3][..], vec![3, 3, 5, 3, 12, 50]));
    assert_eq!(values(moments.run_range(1..4, &x)?), [3, 6, 14]);
    assert_eq!(values(moments.run_range(2..2, &x)?), [0, 0, 0]);

    // `*` is that of vectors, although the Rust type is complex.
    let product =
        ReductionKernel::<Complex32>::parse("float2 *z", "z[i]", "a * b", "(float2)(1, 1)")?;
    let z = array(&[Complex32::new(2.0, 3.0), Complex32::new(4.0, 5.0)]);
    assert_eq!(product.run(&z)?.item()?, Complex32::new(8.0, 15.0));
    Ok(())
}

#[apply(check)]
fn loads_and_stores_of_vectors_are_checked() -> clarray::Result<()> {
    let reverse =
        kernel("long *at, const int *x, int *y", "vstore3(vload3(at[i], x + 1).zyx, i, y)");
    let (x, mut y) = (counting(&[7]), counting(&[6]));
    reverse.run((array(&[1i64, 0]), &x, &mut y))?;
    assert_eq!(y.to_vec()?, [6, 5, 4, 3, 2, 1]);
    // Three times the last wraps around to 2.
    for outside in [2, -1, i64::MAX / 3 * 2 + 2] {
        let mut y = counting(&[3]);
        reverse.run((array(&[outside]), &x, &mut y))?;
        assert_says(y.to_vec(), &["out of bounds for length 7"]);
    }
    Ok(())
}
