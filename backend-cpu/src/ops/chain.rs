//! Runs a chain: float operations that follow one another, with a strip of lanes in the processor's registers.
//!
//! A loop for each operation would store every value and load it again. Each operation is still
//! rounded as it would be alone.

use std::ops::Range;

use clarray_core::dtype::Prim;
use clarray_core::unrolled;

use crate::vectors::{Comparison, Part, Plain, Vector, with_vectors};

/// The vectors of a strip, which leave four of AVX2's registers free. Narrower ones take the end of a row.
const WIDE: usize = 12;
const NARROW: usize = 4;

/// What becomes of the strip. A `bool` is a float that has all of its bits set, or none.
#[derive(Clone, Copy)]
pub enum Operation {
    Load,
    Store,
    /// Stores around the caches.
    Stream,
    /// These two have a byte for each `bool`.
    LoadTruths,
    StoreTruths,
    Add,
    Sub,
    /// The operand less the strip.
    SubFrom,
    Mul,
    Div,
    /// The operand over the strip.
    DivInto,
    Min,
    Max,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    And,
    Or,
    Double,
    Square,
    /// Of the operand, in place of the strip.
    SquareOf,
    Sqrt,
    Trunc,
    Floor,
    Neg,
    Abs,
    /// One where the strip is true, and zero elsewhere.
    Count,
    /// From here on each takes a second operand, from a link that follows. The first three are a load too.
    Sum,
    Difference,
    Product,
    AddProduct,
    SubProduct,
    MulDifference,
    /// These two are rounded once: the strip is a factor, or the term that is added.
    FusedFactor,
    FusedTerm,
    /// The first operand where the strip is true, and the second elsewhere.
    Select,
    /// Goes on to the next strip.
    End,
}

/// One operation, and where its operand is.
#[derive(Clone, Copy)]
pub struct Link {
    pub operation: Operation,
    pub start: *mut u8,
    /// The bytes from row to row.
    pub down: isize,
    /// All ones if it moves on along a row with the strip, and otherwise zero.
    pub moves: usize,
    /// Whether one element stands for a whole row.
    pub is_single: bool,
}

impl Link {
    /// The bytes of a lane of its operand, in a chain of some floats.
    #[inline(always)]
    pub fn size(&self, floats: Prim) -> usize {
        if matches!(self.operation, Operation::LoadTruths | Operation::StoreTruths) {
            1
        } else {
            floats.size()
        }
    }

    #[inline(always)]
    pub fn make_single(&mut self, element: *mut u8) {
        (self.start, self.down, self.moves, self.is_single) = (element, 0, 0, true);
    }
}

/// A chain over a block of `rows` by `columns` lanes.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub links: &'a [Link],
    pub rows: usize,
    pub columns: usize,
    /// Whether the last strip of a row may compute some lanes again, which is quicker than narrower ones.
    pub may_repeat: bool,
}

impl Pass<'_> {
    /// # Safety
    /// The last link must be the end, and each operand must be valid for the block in floats of that type. One that is written must overlap no
    /// other, except in the same lanes if none is repeated and no later link reads those. Where it streams, there must be a
    /// [`Bypass`](crate::bypass::Bypass), and the rows must be whole cache lines.
    #[inline]
    pub unsafe fn run(&self, ty: Prim) {
        // SAFETY: passed on to the caller.
        with_type!(ty, T in floats => unsafe { self.run_as::<T>() })
    }

    #[inline]
    unsafe fn run_as<T: Part>(&self) {
        let (width, len, mut done) = (T::Fused::WIDTH, self.columns, 0);
        // The columns for strips of some vectors. Fewer than `least` vectors are left to narrower ones.
        let mut take = |vectors: usize, least: usize| {
            let rest = (len - done) % (vectors * width);
            let repeats = self.may_repeat && len >= vectors * width && rest > least * width;
            let end = if repeats { len } else { len - rest };
            Some(std::mem::replace(&mut done, end)..end).filter(|columns| !columns.is_empty())
        };
        // SAFETY: passed on to the caller. A row is as long as any strip that it gets.
        unsafe {
            if (1..width).contains(&len) {
                return one_by_one::<T>(self, 0..len);
            }
            if let Some(columns) = take(WIDE, NARROW) {
                with_vectors!(strips[T, WIDE](self, columns.clone()));
            }
            if let Some(columns) = take(NARROW, 1) {
                with_vectors!(strips[T, NARROW](self, columns.clone()));
            }
            if let Some(columns) = take(1, 0) {
                with_vectors!(strips[T, 1](self, columns.clone()));
            }
            if done < len {
                one_by_one::<T>(self, done..len);
            }
        }
    }
}

#[inline(never)]
unsafe fn one_by_one<T: Part>(pass: &Pass<'_>, columns: Range<usize>) {
    // SAFETY: passed on to the caller.
    unsafe { strips::<Plain<T, 1>, 1>(pass, columns) }
}

/// Computes some columns of each row, in strips of `N` vectors. The last may reach back before them.
#[inline(always)]
unsafe fn strips<V: Vector, const N: usize>(pass: &Pass<'_>, columns: Range<usize>) {
    let (size, width) = (size_of::<V::Part>(), N * size_of::<V>());
    let last = columns.end * size - width;
    let first = last.min(columns.start * size);
    // SAFETY: passed on to the caller, who has the instructions for such vectors.
    unsafe {
        let (mut strip, mut next) = ([V::splat(Part::of(0.0)); N], pass.links.as_ptr());
        let (mut row, mut offset) = (0, first);
        // The next link, with the address of its operand.
        macro_rules! advance {
            () => {{
                let link = &*next;
                next = next.add(1);
                (
                    link,
                    link.start
                        .wrapping_offset(row as isize * link.down)
                        .wrapping_add(offset & link.moves)
                        .cast::<V>(),
                )
            }};
        }
        // Evaluates `$body` with `$get!` as the vectors of an operand.
        macro_rules! with_operand {
            ($operand:expr, $get:ident => $body:expr) => {
                match $operand {
                    (Link { is_single: true, .. }, at) => {
                        let all = V::splat(at.cast::<V::Part>().read());
                        macro_rules! $get {
                            ($index:expr) => {
                                all
                            };
                        }
                        $body
                    }
                    (_, at) => {
                        macro_rules! $get {
                            ($index:expr) => {
                                at.add($index).read_unaligned()
                            };
                        }
                        $body
                    }
                }
            };
        }
        loop {
            let operand = advance!();
            macro_rules! each {
                ($at:ident => $value:expr) => {{
                    unrolled!($at < N => strip[$at] = $value);
                }};
                (|$a:pat_param| $value:expr) => { each!(AT => { let $a = strip[AT]; $value }) };
                (|$a:pat_param, $b:ident| $value:expr) => {
                    with_operand!(operand, get => each!(AT => {
                        let ($a, $b) = (strip[AT], get!(AT));
                        $value
                    }))
                };
                (|$a:pat_param, $b:ident, $c:ident| $value:expr) => {
                    with_operand!(advance!(), other => with_operand!(operand, get => each!(AT => {
                        let ($a, $b, $c) = (strip[AT], get!(AT), other!(AT));
                        $value
                    })))
                };
            }
            let truths = |at: usize| {
                let lane = offset / size + at * V::WIDTH;
                operand
                    .0
                    .start
                    .wrapping_offset(row as isize * operand.0.down)
                    .wrapping_add(lane & operand.0.moves)
            };
            match operand.0.operation {
                Operation::Load => each!(|_, b| b),
                Operation::Store => {
                    unrolled!(AT < N => operand.1.add(AT).write_unaligned(strip[AT]));
                }
                Operation::Stream => {
                    unrolled!(AT < N => strip[AT].stream(operand.1.add(AT)));
                }
                Operation::LoadTruths if operand.0.is_single => {
                    let all = V::splat(Part::with_bits(u64::from(*truths(0)).wrapping_neg()));
                    each!(|_| all)
                }
                Operation::LoadTruths => each!(AT => V::load_truths(truths(AT))),
                Operation::StoreTruths => {
                    unrolled!(AT < N => strip[AT].store_truths(truths(AT)));
                }
                Operation::Add => each!(|a, b| a + b),
                Operation::Sub => each!(|a, b| a - b),
                Operation::SubFrom => each!(|a, b| b - a),
                Operation::Mul => each!(|a, b| a * b),
                Operation::Div => each!(|a, b| a / b),
                Operation::DivInto => each!(|a, b| b / a),
                Operation::Min => each!(|a, b| a.lesser(b)),
                Operation::Max => each!(|a, b| -(-a).lesser(-b)),
                Operation::Less => each!(|a, b| a.compare(Comparison::Less, b)),
                Operation::LessEqual => each!(|a, b| a.compare(Comparison::LessEqual, b)),
                Operation::Greater => each!(|a, b| b.compare(Comparison::Less, a)),
                Operation::GreaterEqual => each!(|a, b| b.compare(Comparison::LessEqual, a)),
                Operation::Equal => each!(|a, b| a.compare(Comparison::Equal, b)),
                Operation::NotEqual => each!(|a, b| a.compare(Comparison::NotEqual, b)),
                Operation::And => each!(|a, b| a & b),
                Operation::Or => each!(|a, b| a | b),
                Operation::Double => each!(|a| a + a),
                Operation::SquareOf => each!(|_, b| b * b),
                Operation::Square => each!(|a| a * a),
                Operation::Sqrt => each!(|a| a.sqrt()),
                Operation::Trunc => each!(|a| a.trunc()),
                Operation::Floor => each!(|a| a.floor()),
                Operation::Neg => each!(|a| -a),
                Operation::Abs => each!(|a| a.abs()),
                Operation::Count => each!(|a| a & a.constant(1.0)),
                Operation::Sum => each!(|_, b, c| b + c),
                Operation::Difference => each!(|_, b, c| b - c),
                Operation::Product => each!(|_, b, c| b * c),
                Operation::AddProduct => each!(|a, b, c| a + b * c),
                Operation::SubProduct => each!(|a, b, c| a - b * c),
                Operation::MulDifference => each!(|a, b, c| a * (b - c)),
                Operation::FusedFactor => each!(|a, b, c| a.mad(b, c)),
                Operation::FusedTerm => each!(|a, b, c| b.mad(c, a)),
                Operation::Select => each!(|a, b, c| a.select([b, c])),
                Operation::End if offset < last => {
                    (next, offset) = (pass.links.as_ptr(), last.min(offset + width))
                }
                Operation::End if row + 1 < pass.rows => {
                    (next, row, offset) = (pass.links.as_ptr(), row + 1, first)
                }
                Operation::End => return,
            }
        }
    }
}
