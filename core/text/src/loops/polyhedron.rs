//! Sets of integer points within affine bounds, by Fourier and Motzkin's elimination.
//!
//! Eliminating a symbol can let in points that were not there, and never loses one. So a set that
//! is found empty is empty, and a range that is found holds every value.

use clarray_core::order::{sort_by, sort_numbers};

use super::affine::{Affine, Symbol};

/// Elimination can square the number of bounds. Beyond these, the longest are dropped.
const MAX_BOUNDS: usize = 128;

/// The symbol that stands for the value in a [`Range`].
const VALUE: Symbol = Symbol::MAX;

/// The two bounds that make an expression 0.
pub(super) fn zero(expression: Affine) -> [Affine; 2] {
    [-expression.clone(), expression]
}

/// The same points within fewer and tighter bounds.
pub(super) fn simplify(mut bounds: Vec<Affine>) -> Vec<Affine> {
    for bound in &mut bounds {
        let divisor = bound.divisor().max(1);
        bound.terms.iter_mut().for_each(|term| term.1 /= divisor);
        bound.constant = bound.constant.div_euclid(divisor);
    }
    bounds.retain(|bound| !bound.terms.is_empty() || bound.constant < 0);
    sort_by(&mut bounds, Ord::cmp);
    bounds.dedup_by(|later, earlier| later.terms == earlier.terms);
    bounds
}

/// The bounds on the other symbols for which `symbol` has a value.
pub(super) fn eliminate(bounds: &[Affine], symbol: Symbol) -> Vec<Affine> {
    let with = |sign: i128| bounds.iter().filter(move |b| b.coefficient(symbol).signum() == sign);
    let pair = |lower: &Affine, upper: &Affine| {
        lower.clone() * -upper.coefficient(symbol) + upper.clone() * lower.coefficient(symbol)
    };
    let mut derived = match definition(bounds, symbol) {
        Some(value) => {
            simplify(with(1).chain(with(-1)).map(|b| b.substitute(symbol, &value)).collect())
        }
        None => simplify(
            with(1).flat_map(|lower| with(-1).map(move |upper| pair(lower, upper))).collect(),
        ),
    };
    derived.retain(|bound| !bound.is_too_large());
    sort_by(&mut derived, |a, b| a.terms.len().cmp(&b.terms.len()));
    derived.truncate(MAX_BOUNDS.saturating_sub(with(0).count()));
    simplify(with(0).cloned().chain(derived).collect())
}

/// What a symbol equals, if two bounds say so.
fn definition(bounds: &[Affine], symbol: Symbol) -> Option<Affine> {
    let defines = |b: &&Affine| b.coefficient(symbol) == -1 && bounds.contains(&-(*b).clone());
    bounds.iter().find(defines).map(|bound| bound.without(symbol))
}

/// The bounds on the symbols that are kept, for which the others have values.
pub(super) fn project(bounds: &[Affine], is_kept: &dyn Fn(Symbol) -> bool) -> Vec<Affine> {
    let mut bounds = simplify(bounds.to_vec());
    loop {
        let mut symbols: Vec<Symbol> = bounds.iter().flat_map(Affine::symbols).collect();
        sort_numbers(&mut symbols, &Ord::cmp);
        symbols.dedup();
        // Small coefficients go first, so that what is left has a divisor to be tightened by.
        let cost = |&symbol: &Symbol| {
            let coefficients = || bounds.iter().map(move |bound| bound.coefficient(symbol));
            let count = |sign| coefficients().filter(|c| c.signum() == sign).count();
            let largest = coefficients().map(i128::abs).max();
            (definition(&bounds, symbol).is_none(), largest, count(1) * count(-1))
        };
        match symbols.into_iter().filter(|&symbol| !is_kept(symbol)).min_by_key(cost) {
            Some(symbol) => bounds = eliminate(&bounds, symbol),
            None => return bounds,
        }
    }
}

pub(super) fn is_empty(bounds: &[Affine]) -> bool {
    !project(bounds, &|_| false).is_empty()
}

/// Gives each loop of a chain, from the outside in, the bounds that it has once those outside it
/// have their values. Each of `bounds` has one of the loops in it.
pub(super) fn distribute(bounds: Vec<Affine>, chain: &[Symbol]) -> Vec<Vec<Affine>> {
    let mut left = simplify(bounds);
    let mut each = vec![Vec::new(); chain.len()];
    for (own, &symbol) in each.iter_mut().zip(chain).rev() {
        own.extend(left.iter().filter(|bound| bound.has(symbol)).cloned());
        left = eliminate(&left, symbol);
    }
    each
}

/// The values that an expression takes in a set, in terms of some symbols that are known.
#[derive(Clone, Debug)]
pub(super) struct Range(Vec<Affine>);

impl Range {
    pub fn of(expression: &Affine, bounds: &[Affine], is_known: impl Fn(Symbol) -> bool) -> Range {
        let bounds = [bounds, &zero(Affine::of(VALUE) - expression.clone())].concat();
        Range(project(&bounds, &|symbol| symbol == VALUE || is_known(symbol)))
    }

    /// The range of a loop that has these bounds, which are in terms of what is known.
    pub fn within<'a>(var: Symbol, bounds: impl Iterator<Item = &'a Affine>) -> Range {
        Range(bounds.map(|bound| bound.substitute(var, &Affine::of(VALUE))).collect())
    }

    pub fn and(self, other: Range) -> Range {
        Range(simplify([self.0, other.0].concat()))
    }

    /// The least and the greatest value, whether or not the set is empty, if it has both.
    pub fn ends(&self, known: impl Fn(Symbol) -> i128) -> Option<(i128, i128)> {
        let with = |sign: i128| {
            let bounds = self.0.iter().filter(move |b| b.coefficient(VALUE).signum() == sign);
            bounds.map(|b| b.without(VALUE).value(&known).div_euclid(b.coefficient(VALUE).abs()))
        };
        Some((-with(1).min()?, with(-1).min()?))
    }

    /// The least and the greatest value, unless there is none.
    pub fn at(&self, known: impl Fn(Symbol) -> i128) -> Option<(i128, i128)> {
        let exists = self.0.iter().all(|bound| bound.has(VALUE) || bound.value(&known) >= 0);
        let (low, high) = self.ends(known).unwrap_or((i128::MIN / 2, i128::MAX / 2));
        (exists && low <= high).then_some((low, high))
    }

    /// The greatest value, if one expression gives it.
    pub fn highest(&self) -> Option<Affine> {
        let mut uppers = self.0.iter().filter(|bound| bound.coefficient(VALUE) < 0);
        let only = uppers.next().filter(|bound| bound.coefficient(VALUE) == -1)?;
        uppers.next().is_none().then(|| only.without(VALUE))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn affine(numbers: [i128; 4]) -> Affine {
        (0..3).fold(Affine::constant(numbers[3]), |sum, s| sum + Affine::of(s) * numbers[s])
    }

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_point_is_ever_lost(
            cuts in prop::collection::vec([-3i128..4, -3i128..4, -3i128..4, -6i128..7], 1..5),
            expression in [-3i128..4, -3i128..4, -3i128..4, -6i128..7],
        ) {
            let sides = (0..3).flat_map(|s| [Affine::of(s) + 3, -Affine::of(s) + 3]);
            let bounds: Vec<Affine> = sides.chain(cuts.into_iter().map(affine)).collect();
            let (expression, loops) = (affine(expression), distribute(bounds.clone(), &[2, 0, 1]));
            let range = Range::of(&expression, &bounds, |symbol| symbol == 0);
            for point in (0..343).map(|n| [n % 7 - 3, n / 7 % 7 - 3, n / 49 - 3]) {
                let holds = |bound: &Affine| bound.value(|symbol| point[symbol]) >= 0;
                let is_inside = bounds.iter().all(holds);
                let constants = bounds.iter().filter(|bound| bound.terms.is_empty());
                prop_assert_eq!(loops.iter().flatten().chain(constants).all(holds), is_inside);
                if is_inside {
                    prop_assert!(!is_empty(&bounds));
                    let (low, high) = range.at(|symbol| point[symbol]).unwrap();
                    prop_assert!((low..=high).contains(&expression.value(|symbol| point[symbol])));
                }
            }
        }
    }

    #[test]
    fn an_even_number_is_never_odd() {
        assert!(is_empty(&zero(affine([2, -2, 0, 1]))));
        assert!(!is_empty(&zero(affine([2, -2, 0, 4]))));
    }
}
