//! The code that makes one result from the elements in a window, written out or as loops. Both give the same bits.

use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::few;
use clarray_core::ir::{BinaryOp, Fault, Op, Val};
use clarray_core::lower::Fields;
use clarray_core::lower::floats::format;
use clarray_core::shape::Dims;

use super::network;
use super::window::{Combine, Pass};
use crate::routine::{Memory, Variables, add_product, choose, word, zeros};
use crate::types::Tracer;

/// Loops of more iterations get a fault log, in which a driver's cutting them short is reported.
const LONG: usize = 1 << 14;

/// The element at an index of the window.
pub type Element<'a, 'k> = &'a dyn Fn(&[Val<'k>]) -> Fields<'k>;

/// The next value of the window of some number, from its last and an index in the window.
type WindowStep<'a, 'k> = &'a dyn Fn(usize, &[Val<'k>], &[Val<'k>]) -> Fields<'k>;

/// A pass in a kernel.
pub struct Combiner<'a, 'k> {
    k: Tracer<'k>,
    pass: &'a Pass,
    dtype: DType,
    /// A zero of the type of indices.
    origin: Val<'k>,
    /// For a mean: the power of two that scales its terms, so that their sum cannot overflow, and its divisor.
    mean: Option<[Val<'k>; 2]>,
}

impl<'a, 'k> Combiner<'a, 'k> {
    pub fn new(k: Tracer<'k>, pass: &'a Pass, dtype: DType, index: Prim) -> Self {
        let mean = matches!(pass.combine, Combine::Mean).then(|| {
            let scale = 1.0 / pass.count().next_power_of_two() as f64;
            [scale, scale * pass.count() as f64]
                .map(|it| k.scalar(&[Literal::of(dtype.part(), it)])[0])
        });
        Combiner { k, pass, dtype, origin: k.0.builder.literal(Literal::of(index, 0.0)), mean }
    }

    /// The result before [`Self::mended`], with a piece of code for each element.
    pub fn unrolled(&self, element: &dyn Fn(&[usize]) -> Fields<'k>) -> Fields<'k> {
        let (taps, zero) = (Vec::from_iter(self.pass.taps()), zeros(self.k, self.dtype));
        let key_at = |tap: &Dims| key(element(tap)[0]);
        match &self.pass.combine {
            Combine::Weighted { weights, .. } => taps.iter().fold(zero, |sum, tap| {
                let index = Vec::from_iter(tap.iter().map(|&at| self.origin.with_bits(at as u64)));
                add_product(&sum, &Memory::read(self.k, weights).at(&index), &element(tap))
            }),
            Combine::Mean => {
                self.mean(taps.iter().fold(zero, |sum, tap| self.plus(&sum, &element(tap))))
            }
            Combine::Extreme(op) => self.value(
                taps.iter().map(key_at).reduce(|a, b| a.binary(*op, b)).expect("it is not empty"),
            ),
            Combine::Rank(rank) => {
                let outer = self.pass.axes().last().copied().unwrap_or(0);
                let rows = taps.chunk_by(|a, b| a[..outer] == b[..outer]);
                let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.iter().map(key_at))));
                self.value(network::sorted(&rows, &|a: Val<'k>, b| [a.min(b), a.max(b)])[*rank])
            }
        }
    }

    /// The same from loops, which serve every size.
    pub fn looped(&self, element: Element<'_, 'k>) -> Fields<'k> {
        self.looped_together(1, &|_, tap| element(tap)).remove(0)
    }

    /// The same for several windows, which share the loops. `element` is given the window's number.
    pub fn looped_together(
        &self,
        windows: usize,
        element: &dyn Fn(usize, &[Val<'k>]) -> Fields<'k>,
    ) -> Vec<Fields<'k>> {
        let (k, zero) = (self.k, zeros(self.k, self.dtype));
        let key_type = key_type(zero[0].ty());
        let rounds =
            if let Combine::Rank(_) = self.pass.combine { key_type.bits() as usize } else { 1 };
        if rounds * self.pass.volume() > LONG {
            let [never, nothing] =
                [Prim::Bool, Prim::U64].map(|ty| k.0.builder.literal(Literal::of(ty, 0.0)));
            k.0.builder.emit(Op::Fault(Fault::Iterations), &[never, nothing, nothing], Prim::Bool);
        }
        let [lowest, highest] =
            [Literal::lowest, Literal::highest].map(|end| k.0.builder.literal(end(key_type)));
        let fold = |first: &[Val<'k>], step: WindowStep<'_, 'k>| {
            let all = self.fold(&first.repeat(windows), &|all, tap| {
                let each = all.chunks(first.len()).enumerate();
                each.flat_map(|(window, own)| step(window, own, tap)).collect()
            });
            Vec::from_iter(all.chunks(first.len()).map(Fields::from))
        };
        let key_at = |window, tap: &[Val<'k>]| key(element(window, tap)[0]);
        match &self.pass.combine {
            Combine::Weighted { weights, .. } => fold(&zero, &|window, sum, tap| {
                add_product(sum, &Memory::read(k, weights).at(tap), &element(window, tap))
            }),
            Combine::Mean => {
                let sums = fold(&zero, &|window, sum, tap| self.plus(sum, &element(window, tap)));
                sums.into_iter().map(|sum| self.mean(sum)).collect()
            }
            &Combine::Extreme(op) => {
                let first = if op == BinaryOp::Min { highest } else { lowest };
                let best = fold(&[first], &|window, best, tap| {
                    few![best[0].binary(op, key_at(window, tap))]
                });
                best.iter().map(|best| self.value(best[0])).collect()
            }
            // It is the largest key that no more than `rank` are below, and is found bit by bit.
            &Combine::Rank(rank) => {
                let (found, rank) =
                    (Variables::new(&vec![lowest; windows]), word(k, Prim::U32, rank));
                lowest.constant(rounds as f64).times(|round| {
                    let bit = lowest.constant(1.0) << ((rounds - 1) as f64 - round);
                    let known = found.get();
                    let trials = Vec::from_iter(known.iter().map(|&known| known + bit));
                    let below = fold(&[rank.constant(0.0)], &|window, count, tap| {
                        few![count[0] + key_at(window, tap).lt(trials[window]).cast(Prim::U32)]
                    });
                    let next = |at: usize| below[at][0].le(rank).select(trials[at], known[at]);
                    found.set(&Vec::from_iter((0..windows).map(next)));
                });
                found.get().into_iter().map(|key| self.value(key)).collect()
            }
        }
    }

    /// Sums again without the weights of zero where the result is NaN, so that other results pay nothing for it.
    pub fn mended(&self, result: Fields<'k>, element: Element<'_, 'k>) -> Fields<'k> {
        let Combine::Weighted { weights, skips_zeros: true } = &self.pass.combine else {
            return result;
        };
        let mended = Variables::new(&result);
        let is_nan =
            result.iter().map(|part| part.is_nan()).reduce(|a, b| a | b).expect("it has a part");
        self.k.0.builder.when(is_nan, || {
            mended.set(&self.fold(&zeros(self.k, self.dtype), &|sum, tap| {
                let weight = Memory::read(self.k, weights).at(tap);
                choose(weight[0].eq(0.0), sum, &add_product(sum, &weight, &element(tap)))
            }));
        });
        mended.get()
    }

    /// Passes a value through `step` with the index of each element that counts, in C order.
    fn fold(
        &self,
        first: &[Val<'k>],
        step: &dyn Fn(&[Val<'k>], &[Val<'k>]) -> Fields<'k>,
    ) -> Fields<'k> {
        let state = Variables::new(first);
        self.nest(&mut Vec::new(), &|tap| {
            let advance = || state.set(&step(&state.get(), tap));
            match &self.pass.mask {
                Some(mask) => {
                    self.k.0.builder.when(Memory::read(self.k, &mask.1).at(tap)[0], advance)
                }
                None => advance(),
            }
        });
        state.get()
    }

    fn nest(&self, tap: &mut Vec<Val<'k>>, body: &dyn Fn(&[Val<'k>])) {
        let Some(&side) = self.pass.sides.get(tap.len()) else { return body(tap) };
        let mut inner = |at| {
            tap.push(at);
            self.nest(tap, body);
        };
        if side == 1 {
            inner(self.origin)
        } else {
            word(self.k, self.origin.ty(), side).times(inner)
        }
    }

    fn plus(&self, sum: &[Val<'k>], term: &[Val<'k>]) -> Fields<'k> {
        add_product(sum, &[self.mean.expect("it is a mean")[0]], term)
    }

    fn mean(&self, sum: Fields<'k>) -> Fields<'k> {
        sum.iter().map(|&part| part / self.mean.expect("it is a mean")[1]).collect()
    }

    /// The inverse of [`key`].
    fn value(&self, key: Val<'k>) -> Fields<'k> {
        let ty = self.dtype.part();
        few![if ty.is_float() { unfolded(key + fractions(key)).bitcast(ty) } else { key.cast(ty) }]
    }
}

/// An integer in the order of the value. The NaNs of negative sign wrap round, so that every NaN is above infinity.
pub fn key(value: Val<'_>) -> Val<'_> {
    if !value.ty().is_float() {
        return value.cast(key_type(value.ty()));
    }
    let bits = value.bitcast(key_type(value.ty()));
    unfolded(bits) - fractions(bits)
}

pub fn key_type(ty: Prim) -> Prim {
    match ty {
        Prim::Bool => Prim::U8,
        ty if ty.is_float() => ty.signed(),
        ty => ty,
    }
}

/// Reverses the order of the negative floats. It is its own inverse.
fn unfolded(bits: Val<'_>) -> Val<'_> {
    let magnitude = bits.builder().literal(Literal::highest(bits.ty()));
    bits ^ ((bits >> f64::from(bits.ty().bits() - 1)) & magnitude)
}

/// The number of NaNs of one sign.
fn fractions(bits: Val<'_>) -> Val<'_> {
    bits.with_bits((1 << format(bits.ty().float()).0 as u32) - 1)
}
