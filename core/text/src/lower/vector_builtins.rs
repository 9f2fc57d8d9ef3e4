//! The built-in functions that take or give vectors.

use clarray_core::dtype::{Literal, Precision, Prim};
use clarray_core::ir::Val;

use super::Lowerer;
use super::bits::{Piece, assemble};
use super::builtins::conversion;
use super::object::Object;
use super::vectors::mask;
use crate::mistake::Result;
use crate::syntax::ast::{Expr, Operator};
use crate::syntax::{Span, numeric, with_length};
use crate::types::Type;

fn dot<'a>(a: &[Val<'a>], b: &[Val<'a>]) -> Val<'a> {
    a.iter().zip(b).map(|(&a, &b)| a * b).reduce(|a, b| a + b).expect("a vector has components")
}

/// A power of two, and the vector times that, whose squares neither overflow nor vanish.
fn in_range<'a>(vector: &[Val<'a>]) -> (Val<'a>, Vec<Val<'a>>) {
    let largest = vector.iter().map(|x| x.abs()).reduce(Val::max).expect("a vector has components");
    let (edge, factor) = match largest.ty().precision() {
        Precision::Single => (2f64.powi(40), 2f64.powi(90)),
        Precision::Double => (2f64.powi(400), 2f64.powi(600)),
    };
    let if_not_large = largest.lt(1.0 / edge).select(largest.constant(factor), 1.0);
    let scale = largest.gt(edge).select(1.0 / factor, if_not_large);
    (scale, vector.iter().map(|&x| x * scale).collect())
}

fn length<'a>(vector: &[Val<'a>]) -> Val<'a> {
    let (scale, scaled) = in_range(vector);
    dot(&scaled, &scaled).sqrt() / scale
}

fn normalize<'a>(vector: &[Val<'a>]) -> Vec<Val<'a>> {
    let any_infinite = vector.iter().map(|x| x.is_infinite()).reduce(|a, b| a | b);
    let finite = |&x: &Val<'a>| {
        let direction = x.is_infinite().select(x.constant(1.0).copysign(x), x * 0.0);
        any_infinite.map_or(x, |any| any.select(direction, x))
    };
    let (_, scaled) = in_range(&Vec::from_iter(vector.iter().map(finite)));
    let length = dot(&scaled, &scaled).sqrt();
    scaled.iter().map(|&x| length.eq(0.0).select(x, x / length)).collect()
}

impl<'a> Lowerer<'a> {
    /// A function that looks at several components together, or at the bytes of a value.
    pub(super) fn whole_vector_builtin(
        &self,
        name: Span<'a>,
        args: &[Object<'a>],
    ) -> Result<Option<Object<'a>>> {
        let (text, one) = (name.text(), || name.check_count(1, args.len()).map(|()| &args[0]));
        if let Some((prim, len)) = text.strip_prefix("as_").and_then(numeric) {
            return self.same_bytes(one()?, Type::vector(prim, len), name).map(Some);
        }
        Ok(Some(match text.strip_prefix("fast_").unwrap_or(text) {
            "any" | "all" => {
                let join = |a, b| if text == "any" { a | b } else { a & b };
                Object::vector(one()?.highest_bits(name)?.into_iter().reduce(join))
            }
            "vec_step" => {
                let step = one()?.ty.width().next_power_of_two();
                self.literal(Literal::of(Prim::I32, step as f64))
            }
            "dot" => self.points(name, args).map(|[a, b]| dot(&a, &b).into())?,
            "length" => self.points(name, args).map(|[a]| length(&a).into())?,
            "distance" => {
                let [a, b] = self.points(name, args)?;
                length(&Vec::from_iter(a.iter().zip(&b).map(|(&a, &b)| a - b))).into()
            }
            "normalize" => self.points(name, args).map(|[a]| Object::vector(normalize(&a)))?,
            "cross" => match self.points(name, args)? {
                [a, b] if matches!(a.len(), 3 | 4) => {
                    let turned = [(1, 2), (2, 0), (0, 1)].map(|(j, k)| a[j] * b[k] - a[k] * b[j]);
                    Object::vector(turned.into_iter().chain([a[0].constant(0.0)]).take(a.len()))
                }
                _ => return Err(name.error("`cross` takes vectors of 3 or 4 components")),
            },
            "shuffle" | "shuffle2" => self.shuffle(name, args)?,
            "select" if args.iter().any(Object::is_vector) => {
                name.check_count(3, args.len())?;
                self.vector_choice(&args[2], [args[1].clone(), args[0].clone()], name)?
            }
            _ => return Ok(None),
        }))
    }

    /// The arguments of a geometric function, which are floats or vectors of them.
    fn points<const N: usize>(
        &self,
        name: Span<'a>,
        args: &[Object<'a>],
    ) -> Result<[Vec<Val<'a>>; N]> {
        name.check_count(N, args.len())?;
        let common = self.common_type(&args[0], &args[N - 1]);
        let ty = match common {
            Some(Type::Prim(_)) => return Ok(self.floats::<N>(name, args)?.map(|x| vec![x])),
            Some(ty @ (Type::Vector(prim, _) | Type::Complex(prim))) if prim.is_float() => ty,
            _ => {
                return Err(
                    name.error(format!("`{name}` takes floats, or vectors of one float type"))
                );
            }
        };
        let all = args
            .iter()
            .map(|arg| self.convert(arg.clone(), &ty, name))
            .collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|at| all[at].fields.to_vec()))
    }

    /// `as_uint` and the like.
    fn same_bytes(&self, x: &Object<'a>, to: Type, name: Span<'_>) -> Result<Object<'a>> {
        let x = if x.ty == Type::BOOL { x.to(Prim::I32).into() } else { x.clone() };
        if to == Type::BOOL || to.size() != x.ty.size() || matches!(x.ty, Type::Struct(_)) {
            return Err(name.error(format!("`{name}` cannot take the bits of a `{}`", x.ty)));
        }
        let pieces: Vec<Piece<'a>> =
            x.ty.fields().iter().map(|field| field.offset).zip(x.fields).collect();
        let zero = |prim| self.builder.literal(Literal::of(prim, 0.0));
        Ok(Object::vector(
            to.fields()
                .into_iter()
                .map(|field| assemble(&pieces, field).unwrap_or(zero(field.prim))),
        ))
    }

    fn shuffle(&self, name: Span<'a>, args: &[Object<'a>]) -> Result<Object<'a>> {
        name.check_count(if name.text() == "shuffle" { 2 } else { 3 }, args.len())?;
        let (picks, sources) = args.split_last().expect("they have been counted");
        let all: Vec<Val<'a>> = sources.iter().flat_map(|source| source.fields.clone()).collect();
        picks.highest_bits(name)?;
        if !sources.iter().all(|x| x.is_vector() && x.ty == sources[0].ty)
            || !all.len().is_power_of_two()
        {
            return Err(name.error(format!(
                "`{name}` takes vectors of one type, with 2, 4, 8 or 16 components"
            )));
        }
        Ok(Object::vector(picks.fields.iter().map(|pick| {
            let pick = pick.cast(Prim::U32) & (all.len() - 1) as f64;
            (1..all.len()).fold(all[0], |other, at| pick.eq(at as f64).select(all[at], other))
        })))
    }

    /// A function of numbers, on each component of its vectors. A number counts for every component.
    pub(super) fn on_components(&self, name: Span<'a>, args: &[Object<'a>]) -> Result<Object<'a>> {
        let first = args.iter().find(|arg| arg.is_vector()).expect("the caller has seen one");
        let (prim, len) = (first.fields[0].ty(), first.ty.width());
        let takes_an_integer = matches!(name.text(), "ldexp" | "pown" | "rootn");
        if let Some(other) = args.iter().find(|arg| arg.is_vector() && arg.ty.width() != len) {
            return Err(
                name.error(format!("`{name}` cannot join a `{}` and a `{}`", first.ty, other.ty))
            );
        }
        let component = |at: usize| {
            let args = args.iter().enumerate().map(|(number, arg)| match arg.ty {
                Type::Vector(..) => Ok(arg.fields[at].into()),
                _ if takes_an_integer && number == 1 => Ok(arg.clone()),
                _ => self.convert(arg.clone(), &Type::Prim(prim), name),
            });
            let result = self.real_builtin(name, &args.collect::<Result<Vec<_>>>()?)?;
            Ok(if result.ty() == Prim::Bool { mask(result, prim) } else { result })
        };
        (0..len).map(component).collect::<Result<Vec<_>>>().map(Object::vector)
    }

    /// Checks that a conversion such as `convert_int4` is given as many components as it gives.
    pub(super) fn check_conversion(&self, name: Span<'a>, args: &[Object<'a>]) -> Result<()> {
        match (conversion(name.text()), args) {
            (Some(to), [x]) if to.len != x.ty.width() => Err(name
                .error(format!("`{name}` cannot convert a `{}`, which has another length", x.ty))),
            _ => Ok(()),
        }
    }

    /// `vload4` or `vstore4`, or the like, if that is what the name is.
    pub(super) fn vector_access(
        &mut self,
        name: Span<'a>,
        args: &'a [Expr<'a>],
    ) -> Result<Option<Object<'a>>> {
        let Some((stem @ ("vload" | "vstore"), len @ 2..)) = with_length(name.text()) else {
            return Ok(None);
        };
        let (stored, rest) = args.split_at(usize::from(stem == "vstore").min(args.len()));
        name.check_count(if stem == "vstore" { 3 } else { 2 }, args.len())?;
        let stored = stored.first().map(|value| self.value(value)).transpose()?;
        let (offset, pointer) = (self.value(&rest[0])?, self.pointer(&rest[1])?);
        let prim = match pointer.ty {
            Type::Prim(prim) if prim != Prim::Bool => prim,
            ref ty => {
                return Err(rest[1]
                    .span
                    .error(format!("`{name}` takes a pointer to numbers, not to `{ty}`")));
            }
        };
        let stored =
            stored.map(|value| self.convert(value, &Type::Vector(prim, len), name)).transpose()?;
        let skipped = self.scaled(&self.index(offset, rest[0].span)?, len);
        let (first, mut loaded) =
            (self.advance(pointer, Operator::Add, skipped, name)?, Vec::new());
        for at in 0..len {
            let pointer =
                self.advance(first.clone(), Operator::Add, self.long(at as i128), name)?;
            let place = self.contents(pointer, name)?;
            match &stored {
                Some(vector) => drop(self.store(&place, vector.fields[at].into(), rest[1].span)?),
                None => loaded.extend(self.load(&place).fields),
            }
        }
        Ok(Some(if stored.is_some() { self.zero(&Type::Void) } else { Object::vector(loaded) }))
    }
}
