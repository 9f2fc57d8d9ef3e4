//! QR by Householder reflections, with the signs and the packed form of LAPACK's `geqrf`.

use super::number::Number;
use super::workers::{Matrix, Workers};
use crate::math::{Arithmetic, Real};

/// A dot product is so many interleaved chains, which are then added in order.
pub const CHAINS: usize = 32;

/// What takes a column to a real multiple of its first axis.
pub struct Reflection<A> {
    pub image: Number<A>,
    pub scale: Number<A>,
    /// The rest of the column over this is the rest of the reflection's vector.
    pub gap: Number<A>,
}

impl<A: Arithmetic> Reflection<A> {
    /// For a first element and the sum of the others' squares. If the column `is_done`, it changes nothing.
    #[inline(always)]
    pub fn new(head: Number<A>, tail: Real<A>, is_done: A::Mask) -> Reflection<A> {
        let image = head.real(-(head.norm_sqr() + tail).sqrt().times_sign_of(head.re));
        let scale = (image - head).over(image.re).unless(is_done, head.zero());
        Reflection {
            image,
            scale,
            gap: (head - image).unless(is_done, head.real(tail.constant(1.0))),
        }
    }
}

/// Reflection `j` is `I - scales[j] v vᴴ`, where `v` is 1 in row `j` and lies below the diagonal.
#[inline(always)]
pub fn qr<W: Workers>(w: W, [rows, columns]: [W::Index; 2], [a, scales, sums]: [W::Matrix; 3]) {
    let (zero, one, step) = (w.index(0), w.index(1), w.index(CHAINS));
    w.repeat(zero..columns, |j| {
        // The column is brought near 1 by a power of two, so that its squares neither overflow nor vanish.
        let largest = a.get(w.largest(j..rows, |i| a.get(i, j).size()), j).size();
        let unit = largest.leading_bit().at_least(largest.least_normal());
        let (head, below) = (a.get(j, j).over(unit), j + one);
        w.wait();
        w.share(below..rows, |i| a.set(i, j, a.get(i, j).over(unit)));
        w.wait();

        let chains = w.min(rows - below, step);
        w.share_both(
            j..columns,
            |_| (zero..chains, ()),
            |(), column, chain| {
                let terms = (rows - below - chain + step - one) / step;
                sums.set(
                    chain,
                    column,
                    w.fold(zero..terms, head.zero(), |term, sum| {
                        let i = below + chain + term * step;
                        sum.plus_product(a.get(i, j).conj(), a.get(i, column))
                    }),
                );
            },
        );
        w.wait();
        w.share(j..columns, |column| {
            let total =
                w.fold(zero..chains, head.zero(), |chain, sum| sum + sums.get(chain, column));
            sums.set(zero, column, total);
        });
        w.wait();

        let tail = sums.get(zero, j).re;
        let is_done = tail.eq(0.0) & head.im.map_or(tail.eq(0.0), |im| im.eq(0.0));
        let Reflection { image, scale, gap } = Reflection::new(head, tail, is_done);
        w.share(below..columns, |column| {
            let along = a.get(j, column) + sums.get(zero, column).divided_by(gap.conj());
            let taken = (scale.conj() * along).unless(is_done, head.zero());
            sums.set(zero, column, taken);
            a.set(j, column, a.get(j, column) - taken);
        });
        w.share(below..rows, |i| a.set(i, j, a.get(i, j).divided_by(gap)));
        w.wait();
        w.share_both(
            below..columns,
            |column| (below..rows, sums.get(zero, column)),
            |taken, column, i| {
                a.set(i, column, a.get(i, column).less_product(a.get(i, j), taken));
            },
        );
        w.share(j..below, |j| {
            a.set(j, j, image.times(unit).unless(is_done, a.get(j, j)));
            scales.set(j, zero, scale);
        });
        w.wait();
    });
}
