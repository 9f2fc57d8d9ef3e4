//! What the test of a branch tells about the iterations in which the branch is taken.

use rustc_hash::FxHashMap;

use super::affine::{Affine, Symbol};
use super::nest::{Assign, Conditions, Nest, Purpose, Site, Subscript, Term, Update};
use super::polyhedron::{simplify, zero};
use crate::syntax::ast::{Operator, Prefix};

/// A set of symbols, with a bit for each.
type Symbols = u64;

fn set_of(symbols: impl Iterator<Item = Symbol>) -> Symbols {
    symbols.fold(0, |set, symbol| set | 1 << symbol)
}

/// The iterations in which some tests come out as wanted.
#[derive(Clone, Default)]
pub(super) struct Iterations {
    pub bounds: Vec<Affine>,
    /// The loops whose iterations the tests also choose among in some way that is not affine.
    unclear: Symbols,
}

impl Iterations {
    /// Whether the bounds tell all that a subscript reaches.
    pub fn determine(&self, subscript: &Affine, nest: &Nest) -> bool {
        set_of(subscript.symbols().filter(|&symbol| !nest.is_size(symbol))) & self.unclear == 0
    }
}

/// For each scalar temporary, the iterations in which it is false, and those in which it is true.
pub(super) type Temporaries = FxHashMap<usize, [Iterations; 2]>;

/// What is known of each term of one instruction.
pub(super) struct Tests<'n> {
    assign: &'n Assign,
    affine: Vec<Option<Affine>>,
    /// The symbols that it depends on.
    symbols: Vec<Symbols>,
}

impl<'n> Tests<'n> {
    /// Looks at an instruction after all earlier ones, and notes the temporary that it sets.
    pub fn of(nest: &Nest, (assign, loops): &Site<'n>, known: &mut Temporaries) -> Tests<'n> {
        let mut tests = Tests { assign, affine: Vec::new(), symbols: Vec::new() };
        for (term, _) in &assign.terms {
            tests.affine.push(tests.as_affine(nest, term).filter(|sum| !sum.is_too_large()));
            tests.symbols.push(tests.symbols_of(term, known));
        }
        let array = assign.target.array;
        if assign.declares {
            let unclear = set_of(loops.iter().map(|each| each.var));
            let iterations = [false, true].map(|wanted| match assign.update {
                Update::To(test) if nest.arrays[array].purpose == Purpose::Test => {
                    tests.iterations(&vec![(test, wanted)], known)
                }
                _ => Iterations { bounds: Vec::new(), unclear },
            });
            known.insert(array, iterations);
        }
        tests
    }

    /// The divisor of a term such as `(i + 1) % n`, which is less than that.
    pub fn modulus(&self, term: usize) -> Option<&Affine> {
        let Term::Binary(Operator::Rem, [_, b]) = self.assign.terms[term].0 else { return None };
        self.affine[b].as_ref()
    }

    fn as_affine(&self, nest: &Nest, term: &Term) -> Option<Affine> {
        let of = |term: usize| self.affine[term].clone();
        match *term {
            Term::Literal(value) if value.prim().is_integer() => {
                Some(Affine::constant(value.to_integer()))
            }
            Term::Index(ref index) => Some(index.clone()),
            Term::Scalar(size) if nest.is_size(size) => Some(Affine::of(size)),
            Term::Unary(Prefix::Minus, x) => Some(-of(x)?),
            Term::Binary(Operator::Add, [a, b]) => Some(of(a)? + of(b)?),
            Term::Binary(Operator::Sub, [a, b]) => Some(of(a)? - of(b)?),
            Term::Binary(Operator::Mul, [a, b]) => of(a)?.times(of(b)?),
            _ => None,
        }
    }

    fn symbols_of(&self, term: &Term, known: &Temporaries) -> Symbols {
        let own = match term {
            Term::Index(index) => set_of(index.symbols()),
            Term::Read(access) if let Some([iterations, _]) = known.get(&access.array) => {
                iterations.unclear | set_of(iterations.bounds.iter().flat_map(Affine::symbols))
            }
            Term::Read(access) => {
                let subscripts = access.subscripts.iter().filter_map(Subscript::affine);
                set_of(subscripts.flat_map(Affine::symbols))
            }
            _ => 0,
        };
        term.clone().operands_mut().into_iter().fold(own, |all, term| all | self.symbols[*term])
    }

    /// The iterations in which some conditions are met.
    pub fn iterations(&self, conditions: &Conditions, known: &Temporaries) -> Iterations {
        let (mut iterations, mut pending) = (Iterations::default(), conditions.clone());
        while let Some((test, wanted)) = pending.pop() {
            match (&self.assign.terms[test].0, wanted) {
                (&Term::Unary(Prefix::Not, x), _) => pending.push((x, !wanted)),
                (&Term::Binary(Operator::And, both), true)
                | (&Term::Binary(Operator::Or, both), false) => {
                    pending.extend(both.map(|test| (test, wanted)));
                }
                (Term::Read(access), _) if let Some(held) = known.get(&access.array) => {
                    iterations.bounds.extend_from_slice(&held[usize::from(wanted)].bounds);
                    iterations.unclear |= held[usize::from(wanted)].unclear;
                }
                (term, _) => match self.comparison(term, wanted) {
                    Some(bounds) => iterations.bounds.extend(bounds),
                    None => iterations.unclear |= self.symbols[test],
                },
            }
        }
        Iterations { bounds: simplify(iterations.bounds), ..iterations }
    }

    /// The bounds within which a comparison of affine terms is `wanted`, if bounds can say so.
    fn comparison(&self, term: &Term, wanted: bool) -> Option<Vec<Affine>> {
        use Operator::*;
        let &Term::Binary(operator, [a, b]) = term else { return None };
        let gap = self.affine[b].clone()? - self.affine[a].clone()?;
        Some(match (operator, wanted) {
            (Less, true) | (GreaterEqual, false) => vec![gap + -1],
            (LessEqual, true) | (Greater, false) => vec![gap],
            (Greater, true) | (LessEqual, false) => vec![-gap + -1],
            (GreaterEqual, true) | (Less, false) => vec![-gap],
            (Equal, true) | (NotEqual, false) => zero(gap).into(),
            _ => return None,
        })
    }
}
