//! Inputs that array libraries are known to get wrong.

use clarray::prelude::*;
use clarray_conformance::subject::device;
use ndarray::{ShapeBuilder, array};

use super::{assert_fails, values, vector};

#[apply(check)]
fn an_array_plus_its_transpose_is_symmetric() {
    let x = vector(&[1, 2, 3, 4]).reshape([2, 2]).unwrap();
    assert_eq!(values(&x + x.t()), [2, 5, 5, 8]);
}

#[apply(check)]
fn c_order_and_fortran_order_meet_by_index() {
    let c = array![[1, 2, 3], [4, 5, 6]];
    let fortran = ndarray::Array2::from_shape_fn((2, 3).f(), |index| 10 * c[index]);
    let [c, fortran] = [c, fortran].map(|host| Array::from_ndarray(&device(), &host).unwrap());
    assert_eq!(fortran.strides(), [1, 2]);
    assert_eq!(values(c + fortran), [11, 22, 33, 44, 55, 66]);
}

#[apply(check)]
fn adding_an_overlapping_part_adds_its_old_values() {
    let mut x = vector(&[1, 2, 3, 4, 5]);
    let earlier = x.slice(s![..-1]).unwrap();
    let mut later = x.slice_mut(s![1..]).unwrap();
    later += earlier;
    assert_eq!(values(x), [1, 3, 5, 7, 9]);
}

#[apply(check)]
fn sums_of_narrow_types_do_not_wrap() {
    assert_eq!(vector(&[true; 200]).sum().unwrap().item().unwrap(), 200);
    assert_eq!(vector(&[100i8; 3]).sum().unwrap().item().unwrap(), 300);
}

#[apply(check)]
fn signed_and_unsigned_integers_compare_by_value() {
    assert_eq!(values(vector(&[-1i32]).less(vector(&[1u32]))), [true]);
}

#[apply(check)]
fn a_dot_product_of_unequal_lengths_is_an_error() {
    assert_fails(vector(&[1, 2, 3]).dot(vector(&[1, 2, 3, 4])), &["[3]", "[4]"]);
    assert_fails(vector(&[1, 2, 3]).dot(vector(&[1])), &["[3]", "[1]"]);
}

#[apply(check)]
fn division_by_a_scalar_is_not_multiplication_by_its_reciprocal() {
    if device().supports::<f64>() {
        assert_eq!(values(vector(&[49.0f64]) / 49), [1.0]);
    }
    // 41 is the first whole number for which the two differ in `f32`.
    assert_eq!(values(vector(&[41.0f32]) / 41), [1.0]);
    assert_eq!(vector(&[1.0f32; 41]).mean().unwrap().item().unwrap(), 1.0);
}

#[apply(check)]
fn the_negation_of_zero_is_negative_zero() {
    assert_eq!(values(-vector(&[0.0f32]))[0].to_bits(), (-0.0f32).to_bits());
}
