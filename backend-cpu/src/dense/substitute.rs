//! Divides several columns by one triangle, each of them as a lane of some vectors.

use clarray_core::dense::{self, Matrix as _, Number};
use clarray_core::math::{Arithmetic, Real};
use num_traits::Float;

use super::workers::Matrix;
use crate::simd::vectorised;

/// The columns that are divided by one triangle at once.
pub const ABREAST: usize = 16;

/// Each element sees the operations of [`dense::run`] in their order.
pub fn substitute<T: Arithmetic + Float, const PARTS: usize>(
    [triangle, b]: [Matrix<T, PARTS>; 2],
    [rows, count]: [usize; 2],
    [is_unit, is_conjugate]: [bool; 2],
) {
    let get = |lanes: &[[T; ABREAST]; PARTS], lane: usize| Number {
        re: Real(lanes[0][lane]),
        im: (PARTS > 1).then_some(Real(lanes[PARTS - 1][lane])),
    };
    let set = |lanes: &mut [[T; ABREAST]; PARTS], lane: usize, value: Number<T>| {
        (lanes[PARTS - 1][lane], lanes[0][lane]) = (value.im.unwrap_or(value.re).0, value.re.0);
    };
    let known = &mut [[[T::zero(); ABREAST]; PARTS]; dense::BLOCK][..rows];
    for (row, lanes) in known.iter_mut().enumerate() {
        (0..count).for_each(|lane| set(lanes, lane, b.get(row, lane)));
    }
    let all = &mut *known;
    vectorised!(all => for row in 0..all.len() {
        let mut own = all[row];
        for (k, earlier) in all[..row].iter().enumerate() {
            let factor = triangle.get(row, k).conj_if(is_conjugate);
            for lane in 0..ABREAST {
                let rest = get(&own, lane).less_product(factor, get(earlier, lane));
                set(&mut own, lane, rest);
            }
        }
        if !is_unit {
            let divisor = triangle.get(row, row).conj_if(is_conjugate);
            for lane in 0..ABREAST {
                let quotient = get(&own, lane).divided_by(divisor);
                set(&mut own, lane, quotient);
            }
        }
        all[row] = own;
    });
    for (row, lanes) in known.iter().enumerate() {
        (0..count).for_each(|lane| b.set(row, lane, get(lanes, lane)));
    }
}
