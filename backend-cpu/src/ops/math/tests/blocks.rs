//! A result depends on its arguments alone: not on the SIMD level, its place or its neighbours.

use clarray_core::ir::{BinaryOp, Op, UnaryOp};
use clarray_core::math::{Formula, Real, Visitor, visit};

use super::arguments::{pairs, singles};
use super::{Float, for_both_types, identical, run};

/// Consecutive ranges that cover `0..total`, with lengths from 0 to beyond any unrolled loop's.
fn blocks(total: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..70).cycle().scan(0, move |end, length| {
        let start = *end;
        *end = total.min(start + length);
        (start < total).then_some(start..*end)
    })
}

/// Applies a formula outside the dispatch, where it has only the baseline instructions.
struct Alone<T>(Real<T>, Real<T>);

impl<T: Float> Visitor for Alone<T> {
    type Output = T;

    fn visit<F: Formula>(self) -> T {
        let (Alone(x, y), usual) = (&self, F::usual(self.0, self.1));
        if F::is_rare(*x, *y) { F::rare(*x, *y, usual).0 } else { usual.0 }
    }
}

fn a_block_has_the_bits_of_its_elements_taken_alone<T: Float>() {
    let (one, two) = (singles::<T>(2000), pairs::<T>(2000));
    let unary = UnaryOp::ALL.iter().map(|&op| (Op::Unary(op), op.max_ulp(), &one, &one));
    let binary = BinaryOp::ALL.iter().map(|&op| (Op::Binary(op), op.max_ulp(), &two.0, &two.1));
    for (op, _, x, y) in unary.chain(binary).filter(|case| case.1 > 0) {
        let got = blocks(x.len()).flat_map(|range| run(op, &x[range.clone()], &y[range]));
        for ((&x, &y), got) in x.iter().zip(y).zip(got) {
            let alone = visit(op, Alone(Real(x), Real(y))).unwrap();
            assert!(identical(got, alone), "{op} at ({:e}, {:e})", x.widen(), y.widen());
        }
    }
}

for_both_types!(a_block_has_the_bits_of_its_elements_taken_alone);
