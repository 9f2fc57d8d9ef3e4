//! The sums of some rows and columns of one matrix.

use std::cell::Cell;
use std::ops::Range;

use clarray_core::unrolled;

use crate::copies::copy_run;
use crate::product::inner::Matrix;
use crate::transpose::{Tile, transpose};
use crate::vectors::{Part, Vector, WIDEST, with_vectors};

/// The lines whose chains hide one another's delay.
pub const LINES: usize = 4;
/// The bytes of the widest vector.
pub const BYTES: usize = 4 * WIDEST;

/// What the two vectors of a line's sums are. The second of `ONE` is not used, and `TURNED` is `COMPLEX` with the left
/// factor in the vectors.
const ONE: u8 = 0;
const TWO: u8 = 1;
const COMPLEX: u8 = 2;
const TURNED: u8 = 3;

/// Of each pair, the second is for the factor whose lines the vectors run across. That is the left one if it `is_turned`.
pub struct Piece<T> {
    pub factors: [Matrix<T>; 2],
    pub lines: [usize; 2],
    pub terms: usize,
    pub fields: usize,
    pub is_turned: bool,
    /// Where the sums go, and their steps from line to line and from field to field. A vector past them is overwritten.
    pub sums: *mut T,
    pub steps: [usize; 2],
    pub plane: usize,
}

/// How some lines are brought side by side, with a vector's room after them.
#[derive(Clone, Copy, PartialEq)]
pub enum Copying {
    None,
    Whole,
    Transposing,
    Singly,
}

impl Copying {
    /// For a factor with these steps, whose numbers have some fields of `size` bytes.
    #[inline]
    pub fn of(
        steps: [isize; 2],
        [lines, terms]: [usize; 2],
        [fields, size]: [usize; 2],
    ) -> Copying {
        let (is_next, each) = (steps.map(|step| step == fields as isize), fields * size);
        match is_next {
            [true, _] if lines * size >= BYTES => Copying::None,
            _ if (is_next[0] || lines == 1) && steps[1] == (lines * fields) as isize => {
                Copying::Whole
            }
            [_, true] if each <= 8 && lines.min(terms) * each >= BYTES => Copying::Transposing,
            _ => Copying::Singly,
        }
    }
}

/// A task's working memory.
pub struct Room<T> {
    /// The sums between one slice of the terms and the next.
    between: *mut T,
    /// A copy of one slice, and where that came from with its number of lines.
    copy: *mut T,
    copied: Cell<(*const T, usize)>,
    /// The terms of a slice.
    depth: usize,
}

impl<T> Room<T> {
    pub fn new(between: *mut T, copy: *mut T, depth: usize) -> Room<T> {
        Room { between, copy, copied: Cell::new((std::ptr::null(), 0)), depth }
    }
}

impl<T: Part> Piece<T> {
    /// # Safety
    /// The factors must be valid, and the sums and the room as large as the plan makes them.
    #[inline]
    pub unsafe fn multiply(&self, room: &Room<T>) {
        // SAFETY: passed on to the caller.
        unsafe { with_vectors!(Self::in_slices[T](self, room)) }
    }

    #[inline(always)]
    unsafe fn in_slices<V: Vector<Part = T>>(&self, room: &Room<T>) {
        let mut terms = 0..0;
        while terms.end < self.terms {
            terms = terms.end..self.terms.min(terms.end + room.depth);
            let [single, mut wide] =
                self.factors.map(|it| Matrix { first: it.at(0, terms.start), ..it });
            let (own, between) = (terms.clone(), room.between.cast());
            // SAFETY: passed on to the caller.
            unsafe {
                let how = Copying::of(
                    wide.steps,
                    [self.lines[1], terms.len()],
                    [self.fields, size_of::<T>()],
                );
                if how != Copying::None {
                    wide = self.side_by_side(wide, terms.len(), how, room);
                }
                match (self.fields, self.is_turned) {
                    (1, _) if self.lines[1] <= V::WIDTH => {
                        self.add::<V, ONE>([single, wide], own, between)
                    }
                    (1, _) => self.add::<V, TWO>([single, wide], own, between),
                    (_, false) => self.add::<V, COMPLEX>([single, wide], own, between),
                    (_, true) => self.add::<V, TURNED>([single, wide], own, between),
                }
            }
        }
    }

    /// A copy of a slice in which the lines lie side by side, and are followed by a vector.
    #[inline(never)]
    unsafe fn side_by_side(
        &self,
        from: Matrix<T>,
        terms: usize,
        how: Copying,
        room: &Room<T>,
    ) -> Matrix<T> {
        let (lines, fields, to) = (self.lines[1], self.fields, room.copy);
        let steps = [fields, lines * fields].map(|step| step as isize);
        let source = (from.first, lines);
        if self.terms == terms && room.copied.replace(source) == source {
            return Matrix { first: to, steps };
        }
        let step = from.steps[0] / steps[0];
        let tile = Tile { corner: from.first.cast(), step, rows: terms, columns: lines };
        // SAFETY: passed on to the caller.
        unsafe {
            to.add(terms * lines * fields).cast::<[T; 2 * WIDEST]>().write([T::zero(); 2 * WIDEST]);
            if how == Copying::Whole {
                to.copy_from_nonoverlapping(from.first, terms * lines * fields);
            } else if how == Copying::Transposing {
                transpose(fields * size_of::<T>(), tile, [to.cast(); 2], 1);
            } else {
                let (lens, along) = ([lines, terms], usize::from(terms >= lines));
                for at in 0..lens[1 - along] * fields {
                    let (run, field) = ((at >> (fields - 1)) as isize, at & (fields - 1));
                    let start = from.first.offset(run * from.steps[1 - along]).add(field);
                    let to = to.offset(run * steps[1 - along]).add(field);
                    copy_run(start, from.steps[along], to, steps[along], lens[along]);
                }
            }
        }
        Matrix { first: to, steps }
    }

    /// Adds a slice of the terms. The last vector across may overlap the one before it.
    #[inline(always)]
    unsafe fn add<V: Vector<Part = T>, const KIND: u8>(
        &self,
        [single, wide]: [Matrix<T>; 2],
        terms: Range<usize>,
        mut between: *mut [[V; 2]; LINES],
    ) {
        let ([count, across], each) = (self.lines, V::WIDTH << u8::from(KIND == TWO));
        let last = across.saturating_sub(V::WIDTH);
        for top in (0..count.div_ceil(LINES)).map(|number| number * LINES) {
            let mut lines = [single.first; LINES];
            unrolled!(AT in [0 1 2 3] < LINES => lines[AT] = single.at((top + AT).min(count - 1), 0));
            for left in (0..across.div_ceil(each)).map(|number| number * each) {
                let starts = [left.min(last), (left + V::WIDTH).min(last)];
                let first = wide.at(starts[0], 0);
                let runs = [
                    first,
                    if KIND == TWO { wide.at(starts[1], 0) } else { first.wrapping_add(V::WIDTH) },
                ];
                // SAFETY: passed on to the caller.
                unsafe {
                    let mut sums = match terms.start {
                        0 => [[V::splat(T::zero()); 2]; LINES],
                        _ => between.read_unaligned(),
                    };
                    for k in 0..terms.len() as isize {
                        let load = |run: *const T| {
                            run.offset(k * wide.steps[1]).cast::<V>().read_unaligned()
                        };
                        let mut x = [load(runs[0]), load(runs[usize::from(KIND != ONE)])];
                        if KIND >= COMPLEX {
                            x = V::unzipped(x);
                        }
                        unrolled!(AT in [0 1 2 3] < LINES => {
                            sums[AT] = add_term::<V, KIND>(lines[AT].offset(k * single.steps[1]), x, sums[AT]);
                        });
                    }
                    if terms.end < self.terms {
                        between.write_unaligned(sums);
                    } else {
                        unrolled!(AT in [0 1 2 3] < LINES => if top + AT < count {
                            let to = |start: usize| self.sums.add((top + AT) * self.steps[0] + start * self.steps[1]);
                            self.store(sums[AT][0], to(starts[0]));
                            match KIND {
                                ONE => {}
                                TWO => self.store(sums[AT][1], to(starts[1])),
                                _ => self.store(sums[AT][1], to(starts[0]).add(self.plane)),
                            }
                        });
                    }
                    between = between.wrapping_add(1);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn store<V: Vector<Part = T>>(&self, sums: V, to: *mut T) {
        // SAFETY: passed on to the caller.
        unsafe {
            if self.steps[1] == 1 {
                return to.cast::<V>().write_unaligned(sums);
            }
            for lane in 0..V::WIDTH.min(self.lines[1]) {
                to.add(lane * self.steps[1]).write((&raw const sums).cast::<T>().add(lane).read());
            }
        }
    }
}

/// One term for one line, whose multiply-adds are in the order of [`Product::parts`](crate::product::Product).
#[inline(always)]
unsafe fn add_term<V: Vector, const KIND: u8>(
    factor: *const V::Part,
    x: [V; 2],
    sums: [V; 2],
) -> [V; 2] {
    // SAFETY: passed on to the caller.
    let (re, im) = unsafe { (V::splat(*factor), V::splat(*factor.add((KIND >= COMPLEX).into()))) };
    let first = re.mad(x[0], sums[0]);
    match KIND {
        ONE => [first, sums[1]],
        TWO => [first, re.mad(x[1], sums[1])],
        COMPLEX => [(-x[1]).mad(im, first), im.mad(x[0], re.mad(x[1], sums[1]))],
        _ => [(-x[1]).mad(im, first), re.mad(x[1], im.mad(x[0], sums[1]))],
    }
}
