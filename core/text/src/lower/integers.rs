//! OpenCL C's functions of integers, written in the IR's operations.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::Val;

use super::Lowerer;
use super::builtins::saturate;
use super::object::Object;
use crate::mistake::Result;
use crate::syntax::Span;

impl<'a> Lowerer<'a> {
    fn integers<const N: usize>(
        &self,
        name: Span<'_>,
        args: &[Object<'a>],
    ) -> Result<[Val<'a>; N]> {
        args.iter().try_for_each(|arg| arg.integer(name).map(drop))?;
        self.reals(name, args)
    }

    pub(super) fn integer_builtin(
        &self,
        name: Span<'a>,
        args: &[Object<'a>],
    ) -> Result<Option<Val<'a>>> {
        let one = |f: fn(Val<'a>) -> Val<'a>| self.integers(name, args).map(|[x]| f(x));
        let two =
            |f: fn(Val<'a>, Val<'a>) -> Val<'a>| self.integers(name, args).map(|[x, y]| f(x, y));
        // The second argument of these two does not decide the type.
        let uneven = || {
            self.integers::<2>(name, args)?;
            self.integers(name, &args[..1]).map(|[x]| (x, args[1].to(x.ty().unsigned())))
        };
        let result = match name.text() {
            "popcount" => one(popcount),
            "clz" => one(leading_zeros),
            "ctz" => one(|x| popcount(!x & (x - 1.0))),
            "abs_diff" => two(|x, y| (x.max(y) - x.min(y)).cast(x.ty().unsigned())),
            "hadd" => two(|x, y| (x & y) + ((x ^ y) >> 1.0)),
            "rhadd" => two(|x, y| (x | y) - ((x ^ y) >> 1.0)),
            "add_sat" => two(|x, y| saturated(x + y, (x + y).lt(x), y.lt(0.0))),
            "sub_sat" => two(|x, y| saturated(x - y, (x - y).le(x) & y.ne(0.0), y.gt(0.0))),
            "mul24" => two(|x, y| x * y),
            "mul_hi" => two(high_product),
            "mad24" => self.integers(name, args).map(|[x, y, z]| x * y + z),
            "mad_hi" => self.integers(name, args).map(|[x, y, z]| high_product(x, y) + z),
            "mad_sat" => match self.integers(name, args)? {
                [x, _, _] if x.ty().size() == 8 => {
                    Err(name.unsupported("`mad_sat` of 64 bits", "test the product with `mul_hi`"))
                }
                [x, y, z] => Ok(saturate(widened(x) * widened(y) + widened(z), x.ty())),
            },
            "rotate" => uneven().map(|(x, count)| {
                let (bits, mask) = (x.cast(count.ty()), f64::from(x.ty().bits() - 1));
                ((bits << (count & mask)) | (bits >> (-count & mask))).cast(x.ty())
            }),
            "upsample" => match uneven()? {
                (high, _) if high.ty().size() == 8 => Err(name.error("no integer has 128 bits")),
                (high, low) => {
                    let shifted = widened(high) << f64::from(high.ty().bits());
                    Ok(shifted | low.cast(shifted.ty()))
                }
            },
            _ => return Ok(None),
        };
        result.map(Some)
    }
}

/// An integer of at most 32 bits, in twice as many.
fn widened(x: Val<'_>) -> Val<'_> {
    let wide = [Prim::U16, Prim::U32, Prim::U64][x.ty().size().ilog2() as usize];
    x.cast(if x.ty().is_signed() { wide.signed() } else { wide })
}

/// A sum that has wrapped if it moved the other way than it should have.
fn saturated<'a>(sum: Val<'a>, has_fallen: Val<'a>, should_fall: Val<'a>) -> Val<'a> {
    let [low, high] =
        [Literal::lowest, Literal::highest].map(|bound| sum.builder().literal(bound(sum.ty())));
    has_fallen.eq(should_fall).select(sum, should_fall.select(low, high))
}

/// Adds neighbouring bits, then pairs, then nibbles, and gathers the bytes with a product.
fn popcount(x: Val<'_>) -> Val<'_> {
    let bits = x.cast(x.ty().unsigned());
    let every = |byte: u64| bits.with_bits(byte * (u64::MAX / 0xff));
    let pairs = bits - ((bits >> 1.0) & every(0x55));
    let nibbles = (pairs & every(0x33)) + ((pairs >> 2.0) & every(0x33));
    let bytes = (nibbles + (nibbles >> 4.0)) & every(0x0f);
    ((bytes * every(1)) >> f64::from(x.ty().bits() - 8)).cast(x.ty())
}

fn leading_zeros(x: Val<'_>) -> Val<'_> {
    let shifts = (0..x.ty().bits().ilog2()).map(|step| f64::from(1 << step));
    let smeared = shifts.fold(x.cast(x.ty().unsigned()), |bits, shift| bits | (bits >> shift));
    popcount(!smeared).cast(x.ty())
}

fn high_product<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    if x.ty().size() < 8 {
        return ((widened(x) * widened(y)) >> f64::from(x.ty().bits())).cast(x.ty());
    }
    let halves = |word: Val<'a>| (word >> 32.0, word & f64::from(u32::MAX));
    let ((a, b), (c, d)) = (halves(x.cast(Prim::U64)), halves(y.cast(Prim::U64)));
    let (carry, middle) = halves(a * d + ((b * d) >> 32.0));
    let high = (a * c + carry + ((b * c + middle) >> 32.0)).cast(x.ty());
    // Read as unsigned, a negative factor is 2^64 too large.
    if x.ty().is_signed() { high - ((x >> 63.0) & y) - ((y >> 63.0) & x) } else { high }
}
