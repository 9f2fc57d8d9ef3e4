//! What both kinds of text kernel are made from, and what they are made into.

use std::fmt;

use bumpalo::Bump;
use clarray_array::Element;
use clarray_core::device::Device;
use clarray_core::dtype::{DType, Prim};
use clarray_core::error::{Result, unsupported};

use crate::lower::{Parameter, Role, Routine, Unit, lower};
use crate::mistake::Mistake;
use crate::syntax::{Parser, on_deep_stack};

/// What a text kernel can use besides the built-ins: helper functions, macros, constants and
/// types. Where one is expected, a string will do.
///
/// ```
/// use clarray::kernel::{ElementwiseKernel, Preamble};
/// use clarray::prelude::*;
///
/// #[derive(Clone, Copy, Element)]
/// #[repr(C)]
/// struct Point {
///     x: f32,
///     y: f32,
/// }
///
/// let preamble = Preamble::new("float norm(point p) { return sqrt(p.x*p.x + p.y*p.y); }")
///     .with_type::<Point>("point");
/// let norms = ElementwiseKernel::parse_with(preamble, "point *p, float *r", "r[i] = norm(p[i])")?;
///
/// let device = clarray::default_device()?;
/// let points = Array::from_slice(&device, &[Point { x: 3.0, y: 4.0 }])?;
/// let mut r = Array::<f32>::zeros(&device, 1)?;
/// norms.run((&points, &mut r))?;
/// assert_eq!(r.to_vec()?, [5.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Preamble {
    text: String,
    types: Vec<(String, DType)>,
}

impl Preamble {
    /// A preamble of this text, which is read when a kernel is parsed.
    pub fn new(text: impl Into<String>) -> Preamble {
        Preamble { text: text.into(), types: Vec::new() }
    }

    /// Lets the text call the type `T` by a name, in the kernels of this preamble alone.
    ///
    /// `T` may be any element, so one text can also serve for `f32` and `f64`.
    #[doc(alias = "get_or_register_dtype", alias = "match_dtype_to_c_struct")]
    #[must_use]
    pub fn with_type<T: Element>(mut self, name: impl Into<String>) -> Preamble {
        self.types.push((name.into(), T::DTYPE));
        self
    }
}

impl From<&str> for Preamble {
    fn from(text: &str) -> Preamble {
        Preamble::new(text)
    }
}

impl From<String> for Preamble {
    fn from(text: String) -> Preamble {
        Preamble::new(text)
    }
}

impl From<&String> for Preamble {
    fn from(text: &String) -> Preamble {
        Preamble::new(text)
    }
}

impl From<&Preamble> for Preamble {
    fn from(preamble: &Preamble) -> Preamble {
        preamble.clone()
    }
}

pub(super) struct Program {
    pub parameters: Vec<Parameter>,
    routines: Vec<Routine>,
    /// The same for a device without `double`, where OpenCL C reads `0.5` as a `float`.
    single_precision: Option<Vec<Routine>>,
}

/// The texts that follow the parameters.
pub(super) enum Texts<'t> {
    Body(&'t str),
    /// The map, the reduce and the neutral expression, which all give this type.
    Reduction([&'t str; 3], DType),
}

impl Program {
    pub fn parse(preamble: &Preamble, parameters: &str, texts: &Texts<'_>) -> Result<Program> {
        let parsed = on_deep_stack(|| {
            let arena = Bump::new();
            let mut parser = Parser::new(&arena, preamble.types.iter().map(|ty| ty.0.as_str()));
            let unit = Unit {
                types: &preamble.types,
                preamble: parser.read("preamble", &preamble.text, Parser::preamble)?,
                parameters: parser.read("parameters", parameters, Parser::parameters)?,
                default_float: Prim::F64,
            };
            if !unit.parameters.iter().any(|parameter| parameter.is_pointer) {
                let reason = "a kernel needs at least one array, such as `float *x`";
                return Err(unit.parameters[0].ty.span.error(reason));
            }
            let roles = match *texts {
                Texts::Body(body) => {
                    vec![Role::Body(parser.read("body", body, Parser::statements)?)]
                }
                Texts::Reduction([map, reduce, neutral], dtype) => {
                    let mut read = |name, text| {
                        parser.read(name, text, Parser::expression).map(|expr| &*arena.alloc(expr))
                    };
                    vec![
                        Role::Map(read("map", map)?, dtype),
                        Role::Reduce(read("reduce", reduce)?, dtype),
                        Role::Neutral(read("neutral", neutral)?, dtype),
                    ]
                }
            };
            Program::lower(unit, &roles)
        });
        parsed.map_err(Mistake::into_error)
    }

    fn lower(unit: Unit<'_>, roles: &[Role<'_>]) -> Result<Program, Mistake> {
        let lower_all = |unit| -> Result<(Vec<Routine>, Vec<Vec<Parameter>>), Mistake> {
            roles.iter().map(|&role| lower(unit, role)).collect()
        };
        let (routines, mut uses) = lower_all(unit)?;
        let mut parameters = uses.swap_remove(0);
        for (number, parameter) in parameters.iter_mut().enumerate() {
            parameter.usage.computed |= uses.iter().any(|other| other[number].usage.computed);
        }
        let may_differ = uses_double(&routines)
            && !parameters.iter().any(|parameter| parameter.ty.prims().contains(&Prim::F64));
        let single = may_differ.then(|| lower_all(Unit { default_float: Prim::F32, ..unit }));
        let single_precision = single.and_then(Result::ok).map(|lowered| lowered.0);
        Ok(Program { parameters, routines, single_precision })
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
