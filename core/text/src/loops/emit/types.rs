//! The type of every temporary and output, from those of the arguments.

use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::ir::{BinaryOp, Builder};

use crate::loops::nest::{Mark, Nest, Term, Update};
use crate::lower::{Calculator, Number};
use crate::mistake::Result;
use crate::syntax::Source;

pub(crate) struct Types {
    pub arrays: Vec<DType>,
    /// For each symbol. Loops and sizes are `i64`.
    pub scalars: Vec<DType>,
    /// The type of a float that meets no other.
    pub default_float: Prim,
}

impl Types {
    /// Tries each call on integers, which every function takes.
    pub(in crate::loops) fn check_calls(nest: &Nest) -> Result<()> {
        let (builder, sources) = (&Builder::default(), &nest.sources()[..]);
        let calculator = Calculator::new(builder, Prim::F32);
        let one = calculator.literal(Literal::of(Prim::I32, 1.0));
        for (term, mark) in nest.sites().flat_map(|site| &site.0.terms) {
            let name = mark.of(sources);
            // The functions that take bits depend on the size.
            if let (Term::Call(args), false) = (term, name.text().starts_with("as_")) {
                calculator.call(name, vec![one.clone(); args.len()])?;
            }
        }
        Ok(())
    }

    /// An array with no type gets the one that holds all that is assigned to it.
    pub(in crate::loops) fn infer(
        nest: &Nest,
        given: &[Option<DType>],
        scalars: Vec<DType>,
        default_float: Prim,
    ) -> Result<Types> {
        let (builder, sources) = (&Builder::default(), &nest.sources()[..]);
        let calculator = Calculator::new(builder, default_float);
        let any = |dtype: DType| {
            Number::new(
                dtype,
                dtype.prims().map(|prim| builder.literal(Literal::of(prim, 0.0))).collect(),
            )
        };
        let mut arrays = given.to_vec();
        // Types only widen, so this ends.
        loop {
            let before = arrays.clone();
            for (assign, _) in nest.sites() {
                let mut terms = Vec::new();
                for term in &assign.terms {
                    terms.push(match (compute(&calculator, sources, term, &terms), &term.0) {
                        (Some(number), _) => number?,
                        (None, &Term::Scalar(symbol)) => any(scalars[symbol]),
                        (None, Term::Read(access)) => {
                            any(arrays[access.array].unwrap_or(DType::BOOL))
                        }
                        (None, _) => any(DType::Prim(Prim::I64)),
                    });
                }
                let (array, mark) = (assign.target.array, assign.target.mark);
                let found = match assign.update {
                    Update::Neutral(_) => continue,
                    Update::To(term) => terms[term].dtype(),
                    Update::Combined(op, term) => {
                        let at = mark.of(sources);
                        accumulator(op, terms[term].dtype())
                            .ok_or_else(|| at.error("complex numbers have no order"))?
                    }
                };
                if given[array].is_none() {
                    arrays[array] = Some(
                        arrays[array]
                            .map_or(found, |old| calculator.common(&any(old), &any(found))),
                    );
                }
            }
            if arrays == before {
                let arrays = arrays.into_iter().map(|dtype| dtype.unwrap_or(DType::BOOL)).collect();
                return Ok(Types { arrays, scalars, default_float });
            }
        }
    }
}

/// The type that a reduction of `dtype` is made in. Integers are summed in 64 bits.
fn accumulator(op: BinaryOp, dtype: DType) -> Option<DType> {
    match (op, dtype) {
        (BinaryOp::Min | BinaryOp::Max, _) => (!dtype.is_complex()).then_some(dtype),
        (_, DType::Prim(prim)) if prim.is_signed() => Some(DType::Prim(Prim::I64)),
        (_, DType::Prim(prim)) if !prim.is_float() => Some(DType::INDEX),
        _ => Some(dtype),
    }
}

/// A term that takes only earlier ones, or `None` for one that names something.
pub(super) fn compute<'a>(
    calculator: &Calculator<'a>,
    sources: &'a [Source<'a>],
    (term, mark): &(Term, Mark),
    earlier: &[Number<'a>],
) -> Option<Result<Number<'a>>> {
    let (at, take) = (mark.of(sources), |number: usize| earlier[number].clone());
    Some(match *term {
        Term::Literal(literal) => Ok(calculator.literal(literal)),
        Term::Unsuffixed(value) => Ok(calculator.unsuffixed(value)),
        Term::Imaginary(value, is_single) => Ok(calculator.imaginary(value, is_single)),
        Term::Unary(prefix, x) => calculator.unary(prefix, take(x), at),
        Term::Binary(operator, operands) => calculator.binary(operator, operands.map(take), at),
        Term::Call(ref args) => calculator.call(at, args.iter().copied().map(take).collect()),
        Term::Power(operands, _) => calculator.call(at, operands.map(take).into()),
        Term::Cast(to, x) => calculator.convert(take(x), to, at),
        Term::Choice([test, a, b]) => {
            earlier[test].truth(at).and_then(|test| calculator.select(test, [a, b].map(take), at))
        }
        Term::Index(_) | Term::Scalar(_) | Term::Read(_) => return None,
    })
}
