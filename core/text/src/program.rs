//! The texts of a kernel, and the routines that they are made into.

use std::fmt;

use bumpalo::Bump;
use clarray_core::device::Device;
use clarray_core::dtype::{DType, Prim};
use clarray_core::error::{Result, unsupported};

use crate::lower::{Parameter, Role, Routine, Unit, lower, type_of};
use crate::mistake::Mistake;
use crate::preamble::Preamble;
use crate::syntax::ast::Expr;
use crate::syntax::{Parser, on_deep_stack};
use crate::types::Type;
use crate::vectors;

pub(super) struct Program {
    pub parameters: Vec<Parameter>,
    /// The type in memory of the values of a reduction or a scan.
    pub value: DType,
    routines: Vec<Routine>,
    /// The same for a device without `double`, where OpenCL C reads `0.5` as a `float`.
    single_precision: Option<Vec<Routine>>,
}

/// The texts of a reduction or a scan that give its values, and the Rust type of those.
#[derive(Clone, Copy)]
pub(super) struct Fold<'t> {
    pub map: &'t str,
    pub combine: &'t str,
    pub neutral: &'t str,
    pub dtype: DType,
}

/// The texts that follow the parameters.
#[derive(Clone, Copy)]
pub(super) enum Texts<'t> {
    Body(&'t str),
    Reduction(Fold<'t>),
    /// With the test for the start of a segment.
    Scan(Fold<'t>, Option<&'t str>),
    /// The output statement of a scan, which has segments or not.
    Output(Fold<'t>, bool, &'t str),
}

/// The type that a fold has in the text, and in memory. Where `expressions` give vectors, the Rust
/// type is one of their components, or holds them all.
fn value_type(unit: Unit<'_>, expressions: [&Expr<'_>; 2], dtype: DType) -> (Type, DType) {
    let fitting = expressions.into_iter().find_map(|expr| match type_of(unit, expr)? {
        Type::Vector(prim, len) if dtype == DType::Prim(prim) => {
            Some((Type::Vector(prim, len), vectors::dtype(prim, len, len)))
        }
        ty => ty.accepts(dtype).then_some((ty, dtype)),
    });
    fitting.unwrap_or((Type::of(dtype), dtype))
}

impl Program {
    pub fn parse(preamble: &Preamble, parameters: &str, texts: Texts<'_>) -> Result<Program> {
        on_deep_stack(|| Program::read(preamble, parameters, texts)).map_err(Mistake::into_error)
    }

    fn read(preamble: &Preamble, parameters: &str, texts: Texts<'_>) -> Result<Program, Mistake> {
        let arena = &Bump::new();
        let mut parser = Parser::new(arena, preamble.types.iter().map(|ty| ty.0.as_str()));
        let (items, default_float) = preamble.read(&mut parser)?;
        let parameters = parser.read("parameters", parameters, Parser::parameters)?;
        if !parameters.iter().any(|parameter| parameter.is_pointer) {
            let reason = "a kernel needs at least one array, such as `float *x`";
            return Err(parameters[0].ty.span.error(reason));
        }
        let is_scan = matches!(texts, Texts::Scan(..) | Texts::Output(..));
        let unit =
            Unit { types: &preamble.types, preamble: items, parameters, default_float, is_scan };
        let fold = match texts {
            Texts::Body(body) => {
                let body = parser.read("body", body, Parser::statements)?;
                return Program::lower(unit, &[Role::Body(body)], DType::BOOL);
            }
            Texts::Reduction(fold) | Texts::Scan(fold, _) | Texts::Output(fold, ..) => fold,
        };
        let mut read = |name, text| {
            parser.read(name, text, Parser::expression).map(|expr| &*arena.alloc(expr))
        };
        let map = read(if is_scan { "input" } else { "map" }, fold.map)?;
        let combine = read(if is_scan { "scan" } else { "reduce" }, fold.combine)?;
        let neutral = read("neutral", fold.neutral)?;
        let (ref ty, dtype) = value_type(unit, [map, neutral], fold.dtype);
        let first = match texts {
            Texts::Scan(_, starts) => {
                Role::Input(map, starts.map(|text| read("segments", text)).transpose()?, ty)
            }
            Texts::Output(_, has_segments, text) => {
                let body = parser.read("output", text, Parser::statements)?;
                return Program::lower(
                    unit,
                    &[Role::Output(body, neutral, has_segments, ty)],
                    dtype,
                );
            }
            _ => Role::Map(map, ty),
        };
        Program::lower(unit, &[first, Role::Reduce(combine, ty), Role::Neutral(neutral, ty)], dtype)
    }

    fn lower(unit: Unit<'_>, roles: &[Role<'_>], value: DType) -> Result<Program, Mistake> {
        let lower_all = |unit| -> Result<(Vec<Routine>, Vec<Vec<Parameter>>), Mistake> {
            roles.iter().map(|&role| lower(unit, role)).collect()
        };
        let (routines, mut uses) = lower_all(unit)?;
        let mut parameters = uses.swap_remove(0);
        for (number, parameter) in parameters.iter_mut().enumerate() {
            let is_read_later = uses.iter().any(|other| other[number].usage.computed);
            if is_read_later && parameter.usage.written {
                let name = unit.parameters[number].name;
                return Err(name.error(format!(
                    "the map writes `{name}`, so no other expression can read it"
                )));
            }
            parameter.usage.computed |= is_read_later;
        }
        let may_differ = uses_double(&routines)
            && !parameters.iter().any(|parameter| parameter.ty.prims().contains(&Prim::F64));
        let single = may_differ.then(|| lower_all(Unit { default_float: Prim::F32, ..unit }));
        let single_precision = single.and_then(Result::ok).map(|lowered| lowered.0);
        Ok(Program { parameters, value, routines, single_precision })
    }

    /// Refuses a device that has no `double`, if the text needs that type.
    pub fn check_precision(&self, device: &Device) -> Result<()> {
        if device.info().f64 || !uses_double(self.routines(device)) {
            return Ok(());
        }
        let feature = "f64, which this kernel needs for a `double`, or for a literal that `float` \
                       cannot hold";
        Err(unsupported(device.to_string(), feature.into()))
    }

    /// One for each of the texts.
    pub fn routines(&self, device: &Device) -> &[Routine] {
        self.single_precision.as_ref().filter(|_| !device.info().f64).unwrap_or(&self.routines)
    }
}

fn uses_double(routines: &[Routine]) -> bool {
    routines.iter().any(|routine| routine.fragment.function().uses(Prim::F64))
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.ty, if self.is_array { "*" } else { "" }, self.name)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<String> = self.parameters.iter().map(ToString::to_string).collect();
        write!(f, "({})", parameters.join(", "))
    }
}
