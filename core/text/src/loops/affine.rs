//! Sums of whole multiples of symbols.

use std::ops::{Add, Mul, Neg, Sub};

/// A loop, a parameter or a scalar, by its number in a nest.
pub(super) type Symbol = usize;

/// No coefficient, constant or parameter is larger, so that a product of two cannot overflow.
pub(super) const LARGEST: i128 = 1 << 48;

/// As a bound, it says that its value is not negative.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Affine {
    /// In the order of the symbols, and with no coefficient 0.
    pub terms: Vec<(Symbol, i128)>,
    pub constant: i128,
}

impl Affine {
    pub fn of(symbol: Symbol) -> Affine {
        Affine { terms: vec![(symbol, 1)], constant: 0 }
    }

    pub fn constant(constant: i128) -> Affine {
        Affine { terms: Vec::new(), constant }
    }

    pub fn coefficient(&self, symbol: Symbol) -> i128 {
        self.terms.iter().find(|term| term.0 == symbol).map_or(0, |term| term.1)
    }

    pub fn has(&self, symbol: Symbol) -> bool {
        self.coefficient(symbol) != 0
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> + Clone {
        self.terms.iter().map(|term| term.0)
    }

    /// The chosen terms, without the constant.
    pub fn part(&self, chosen: impl Fn(Symbol) -> bool) -> Affine {
        let terms = self.terms.iter().copied().filter(|term| chosen(term.0));
        Affine { terms: terms.collect(), constant: 0 }
    }

    /// Everything but the term of one symbol.
    pub fn without(&self, symbol: Symbol) -> Affine {
        self.part(|other| other != symbol) + self.constant
    }

    pub fn substitute(&self, symbol: Symbol, by: &Affine) -> Affine {
        self.without(symbol) + by.clone() * self.coefficient(symbol)
    }

    pub fn rename(&self, name: impl Fn(Symbol) -> Symbol) -> Affine {
        let terms = self.terms.iter().map(|&(symbol, factor)| Affine::of(name(symbol)) * factor);
        terms.fold(Affine::constant(self.constant), Add::add)
    }

    pub fn value(&self, of: impl Fn(Symbol) -> i128) -> i128 {
        self.constant + self.terms.iter().map(|&(symbol, factor)| factor * of(symbol)).sum::<i128>()
    }

    /// The greatest common divisor of the coefficients, or 0 if there is none.
    pub fn divisor(&self) -> i128 {
        self.terms.iter().fold(0, |mut a, term| {
            let mut b = term.1.abs();
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        })
    }

    /// The product, if one factor is a constant.
    pub fn times(self, other: Affine) -> Option<Affine> {
        match (self.terms.is_empty(), other.terms.is_empty()) {
            (true, _) => Some(other * self.constant),
            (_, true) => Some(self * other.constant),
            _ => None,
        }
    }

    pub fn is_too_large(&self) -> bool {
        self.terms.iter().map(|term| term.1).chain([self.constant]).any(|x| x.abs() > LARGEST)
    }
}

impl Add for Affine {
    type Output = Affine;

    fn add(mut self, other: Affine) -> Affine {
        for (symbol, factor) in other.terms {
            match self.terms.binary_search_by_key(&symbol, |term| term.0) {
                Ok(at) => self.terms[at].1 += factor,
                Err(at) => self.terms.insert(at, (symbol, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self + other.constant
    }
}

impl Add<i128> for Affine {
    type Output = Affine;

    fn add(self, constant: i128) -> Affine {
        Affine { constant: self.constant + constant, ..self }
    }
}

impl Mul<i128> for Affine {
    type Output = Affine;

    fn mul(mut self, factor: i128) -> Affine {
        self.terms.iter_mut().for_each(|term| term.1 *= factor);
        self.terms.retain(|term| term.1 != 0);
        Affine { constant: self.constant * factor, ..self }
    }
}

impl Neg for Affine {
    type Output = Affine;

    fn neg(self) -> Affine {
        self * -1
    }
}

impl Sub for Affine {
    type Output = Affine;

    fn sub(self, other: Affine) -> Affine {
        self + -other
    }
}
