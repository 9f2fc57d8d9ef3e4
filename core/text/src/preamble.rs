//! What comes before the texts of a kernel.

use clarray_array::Element;
use clarray_core::dtype::{DType, Prim};
use clarray_core::error::invalid;
use clarray_core::options::{self, BuildOption};

use crate::mistake::Result;
use crate::syntax::Parser;
use crate::syntax::ast::Item;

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
    pub(crate) types: Vec<(String, DType)>,
    macros: Vec<(String, String)>,
    options: Vec<String>,
}

impl Preamble {
    /// A preamble of this text, which is read when a kernel is parsed.
    pub fn new(text: impl Into<String>) -> Preamble {
        Preamble { text: text.into(), ..Preamble::default() }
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

    /// Defines a macro, which may have parameters, ahead of the text. The value is one line.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Preamble {
        self.macros.push((name.into(), value.to_string()));
        self
    }

    /// Adds options as an OpenCL compiler takes them.
    ///
    /// `-D` defines a macro, and `-cl-single-precision-constant` keeps literals `float`. The other
    /// options that start with `-cl-`, and those for warnings and folders, change nothing.
    ///
    /// ```
    /// # use clarray::{kernel::{ElementwiseKernel, Preamble}, prelude::*};
    /// # let device = clarray::default_device()?;
    /// let preamble = Preamble::default().options("-DSTEP=3 -cl-fast-relaxed-math");
    /// let mut x = Array::<i32>::zeros(&device, 3)?;
    /// ElementwiseKernel::parse_with(preamble, "int *x", "x[i] = STEP * i")?.run(&mut x)?;
    /// assert_eq!(x.to_vec()?, [0, 3, 6]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[must_use]
    pub fn options(mut self, options: impl Into<String>) -> Preamble {
        self.options.push(options.into());
        self
    }

    /// Gives a parser the macros and the text. The result has the type of an unsuffixed float too.
    pub(crate) fn read<'s>(&'s self, parser: &mut Parser<'s>) -> Result<(&'s [Item<'s>], Prim)> {
        let refuse = |reason: String| invalid("parse", reason);
        let (mut macros, mut default_float) = (self.macros.clone(), Prim::F64);
        for text in &self.options {
            for option in options::parse(text).map_err(refuse)? {
                match option {
                    BuildOption::Define(name, value) => macros.push((name, value)),
                    BuildOption::Flag(flag) if flag == "-cl-single-precision-constant" => {
                        default_float = Prim::F32
                    }
                    BuildOption::Flag(flag)
                        if !["-cl-", "-w", "-W", "-O", "-g"]
                            .iter()
                            .any(|start| flag.starts_with(start)) =>
                    {
                        return Err(refuse(format!("{flag:?} is not a build option")).into());
                    }
                    _ => {}
                }
            }
        }
        for (name, value) in &macros {
            parser.define(&options::definition(name, value).map_err(refuse)?)?;
        }
        Ok((parser.read("preamble", &self.text, Parser::preamble)?, default_float))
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
