//! The Array API standard's promotion table, by the type and the value of each result.

use clarray::prelude::*;

use crate::{assert_is, vector};

macro_rules! integer_table {
    ($($row:ty: $($column:ty => $output:ty),*;)*) => {$($({
        let (a, b) = ([<$row>::MIN, <$row>::MAX], [<$column>::MIN, <$column>::MAX]);
        let want = [0, 1].map(|i| <$output>::from(a[i]).wrapping_sub(b[1 - i].into()));
        assert_is(vector(&a) - vector(&[b[1], b[0]]), &want);
        let less = [0, 1].map(|i| i128::from(a[i]) < i128::from(b[i]));
        assert_is(vector(&a).less(vector(&b)), &less);
    })*)*};
}

#[test]
fn integers_promote_to_the_smallest_type_that_holds_both() {
    integer_table! {
        i8:  i8 => i8,  i16 => i16, i32 => i32, i64 => i64, u8 => i16, u16 => i32, u32 => i64;
        i16: i8 => i16, i16 => i16, i32 => i32, i64 => i64, u8 => i16, u16 => i32, u32 => i64;
        i32: i8 => i32, i16 => i32, i32 => i32, i64 => i64, u8 => i32, u16 => i32, u32 => i64;
        i64: i8 => i64, i16 => i64, i32 => i64, i64 => i64, u8 => i64, u16 => i64, u32 => i64;
        u8:  i8 => i16, i16 => i16, i32 => i32, i64 => i64, u8 => u8,  u16 => u16, u32 => u32;
        u16: i8 => i32, i16 => i32, i32 => i32, i64 => i64, u8 => u16, u16 => u16, u32 => u32;
        u32: i8 => i64, i16 => i64, i32 => i64, i64 => i64, u8 => u32, u16 => u32, u32 => u32;
        u8:  u64 => u64;
        u16: u64 => u64;
        u32: u64 => u64;
        u64: u8 => u64, u16 => u64, u32 => u64, u64 => u64;
    }
}

#[test]
fn floats_promote_to_the_wider_precision_and_to_complex() {
    // The narrow values have few digits and the wide ones many, so a narrowed operand shows.
    let (f, d) = (vector(&[0.5f32]), vector(&[0.1f64]));
    let (c, z) = (vector(&[Complex32::new(0.25, 2.0)]), vector(&[Complex64::new(0.3, 0.7)]));
    macro_rules! both_ways {
        ($($a:ident + $b:ident => $want:expr;)*) => {$(
            assert_is(&$a + &$b, &[$want]);
            assert_is(&$b + &$a, &[$want]);
        )*};
    }
    both_ways! {
        f + f => 1.0f32;
        f + d => 0.5f64 + 0.1;
        f + c => Complex32::new(0.75, 2.0);
        f + z => Complex64::new(0.5 + 0.3, 0.7);
        d + d => 0.2f64;
        d + c => Complex64::new(0.1 + 0.25, 2.0);
        d + z => Complex64::new(0.1 + 0.3, 0.7);
        c + c => Complex32::new(0.5, 4.0);
        c + z => Complex64::new(0.25 + 0.3, 2.7);
        z + z => Complex64::new(0.6, 1.4);
    }
}

#[test]
fn a_write_widens_its_source() {
    let (mut wide, mut complex) = (vector(&[1i64]), vector(&[Complex64::I]));
    wide += vector(&[u32::MAX]);
    complex.assign(vector(&[0.5f32])).unwrap();
    assert_is(wide, &[1i64 << 32]);
    assert_is(complex, &[Complex64::new(0.5, 0.0)]);
}
