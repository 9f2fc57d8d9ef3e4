//! The mean or an extreme of a long window along one axis, from those of blocks of about its root.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::engine::Graph;
use clarray_core::error::Result;
use clarray_core::ir::Val;

use super::combine::Combiner;
use super::image::{Image, Reader, Source};
use super::window::{Combine, Pass};
use crate::routine::{self, Memory, add_product, word};

/// The shortest window that is taken in blocks.
const LONG: usize = 129;

/// The elements that any image may grow by.
const GROWTH: usize = 1 << 24;

/// Runs some passes.
type Filter = fn(Image, Vec<Pass>) -> Result<Graph>;

/// The axis of a pass that is long enough for a method of its own. Those make each line longer by the window, which must not
/// take too much memory.
pub fn long_axis(image: &Image, pass: &Pass) -> Option<usize> {
    let &[axis] = &pass.axes()[..] else { return None };
    let is_plain = !matches!(pass.combine, Combine::Weighted { .. })
        && !image.graph.layout.is_empty()
        && pass.mask.is_none()
        && pass.growth[axis] == 0;
    let (len, lines) = (image.shape()[axis], image.graph.layout.len() / image.shape()[axis].max(1));
    // A rank takes several times the memory for each element, and counts them in 32 bits.
    let longest = match pass.combine {
        Combine::Rank(_) => {
            len.max(GROWTH / 16 / lines.max(1)).min((1usize << 31).saturating_sub(len))
        }
        _ => (4 * len).max(GROWTH / lines.max(1)),
    };
    (is_plain && (LONG..=longest).contains(&pass.sides[axis])).then_some(axis)
}

pub fn in_blocks(image: &Image, pass: &Pass, axis: usize, filter: Filter) -> Result<Graph> {
    let (len, dtype, is_mean) =
        (pass.sides[axis], image.graph.dtype, matches!(pass.combine, Combine::Mean));
    let with_side = |side: usize| {
        let mut part = pass.clone();
        part.sides[axis] = side;
        part
    };
    // The last block of an extreme overlaps the one before it. What a mean has left over is dear, since it may be padding.
    let rest = |block: usize| if is_mean { len % block } else { 0 };
    let cost = |&block: &usize| block + len / block + 4 * rest(block);
    let block = (len.isqrt() / 2..=2 * len.isqrt()).min_by_key(cost).expect("the window is long");
    let (rest, mut first) = (rest(block), with_side(block));
    first.growth[axis] = len - block;
    // What is left over reads the image again, so a dear one is stored once for both.
    let (source, mut stored) = ((rest > 0).then(|| image.source()).transpose()?, image.clone());
    if let Some(Source::Array(array)) = &source {
        stored.graph = array.clone();
    }
    let blocks = filter(stored, vec![first])?;
    let [whole, left_over] = [(len - rest).div_ceil(block), rest].map(with_side);
    routine::fill(image.operation, image.device(), dtype, image.shape(), &|k| {
        let index =
            Vec::from_iter((0..image.shape().len()).map(|axis| k.coordinate(axis).single()));
        let (blocks, number) = (Memory::read(k, &blocks), |value| word(k, Prim::U64, value));
        let of_blocks = Combiner::new(k, &whole, dtype, Prim::U64).looped(&|tap| {
            let mut index = index.clone();
            index[axis] = index[axis] + (tap[axis] * number(block)).min(number(len - block));
            blocks.at(&index)
        });
        let Some(source) = &source else { return of_blocks };
        let reader = Reader::new(k, image, source, Prim::U64);
        let start = number(len - rest) - number(pass.before[axis]);
        let of_rest = Combiner::new(k, &left_over, dtype, Prim::U64).looped(&|tap| {
            let place = |own: usize| {
                let at = if own == axis { index[own] + start + tap[own] } else { index[own] };
                reader.place(own, at, pass.reach(image, own))
            };
            reader.read(&Vec::from_iter((0..index.len()).map(place)))
        });
        let share = |count: usize| -> Val<'_> {
            k.scalar(&[Literal::of(dtype.part(), count as f64 / len as f64)])[0]
        };
        let main = Vec::from_iter(of_blocks.iter().map(|&part| part * share(len - rest)));
        add_product(&main, &[share(rest)], &of_rest)
    })
}
