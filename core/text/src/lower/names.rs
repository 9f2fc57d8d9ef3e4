//! What each name means at a point of the text, and the constants that are built in.

use std::f64::consts;

use clarray_core::dtype::{Literal, Prim};
use rustc_hash::FxHashMap;

use super::places::{Place, Pointer};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::{ExprKind, Function};
use crate::types::Type;

#[derive(Clone)]
pub(super) enum Binding<'a> {
    Place(Place<'a>),
    Pointer(Pointer<'a>),
    Type(Type),
    Function(&'a Function<'a>),
    /// Something of the preamble's that is declared with a word outside the subset.
    Unsupported(Span<'a>),
}

#[derive(Default)]
pub(super) struct Names<'a> {
    /// For each name, its meanings from the outermost in, each with the number of its scope.
    meanings: FxHashMap<&'a str, Vec<(usize, Binding<'a>)>>,
    /// The names of each open scope. The preamble's own is number 0, and is not here.
    scopes: Vec<Vec<&'a str>>,
    /// The first scope of the current function, which sees no earlier one but the preamble's.
    function: usize,
    /// The structs by their tags, which are not scoped.
    pub tags: FxHashMap<&'a str, Type>,
}

impl<'a> Names<'a> {
    pub fn open(&mut self) {
        self.scopes.push(Vec::new());
    }

    pub fn close(&mut self) {
        for name in self.scopes.pop().unwrap_or_default() {
            self.meanings.get_mut(name).and_then(Vec::pop);
        }
    }

    /// Opens a function's scope, and gives what [`Self::leave_function`] takes.
    pub fn enter_function(&mut self) -> usize {
        self.open();
        std::mem::replace(&mut self.function, self.scopes.len())
    }

    pub fn leave_function(&mut self, caller: usize) {
        self.close();
        self.function = caller;
    }

    pub fn is_global(&self) -> bool {
        self.scopes.is_empty()
    }

    pub fn bind(&mut self, name: &'a str, binding: Binding<'a>) {
        self.meanings.entry(name).or_default().push((self.scopes.len(), binding));
        self.scopes.last_mut().into_iter().for_each(|scope| scope.push(name));
    }

    /// Binds a name that is new to this scope. A type may be declared again as what it is.
    pub fn declare(&mut self, name: Span<'a>, binding: Binding<'a>) -> Result<()> {
        let earlier = self.meanings.get(name.text()).and_then(|meanings| meanings.last());
        match (earlier.filter(|(scope, _)| *scope == self.scopes.len()), &binding) {
            (None, _) => self.bind(name.text(), binding),
            (Some((_, Binding::Type(old))), Binding::Type(new)) if old == new => {}
            (Some((_, Binding::Type(old))), Binding::Type(new)) => {
                let (old, new) = (old.describe(), new.describe());
                return Err(name.error(format!("`{name}` is {new} here, but is already {old}")));
            }
            _ => return Err(name.error(format!("`{name}` is declared twice"))),
        }
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<&Binding<'a>> {
        let meanings = self.meanings.get(name)?;
        let local = meanings.last().filter(|(scope, _)| *scope >= self.function);
        local.or_else(|| meanings.iter().take_while(|(scope, _)| *scope == 0).last()).map(|m| &m.1)
    }
}

/// The literal that one of OpenCL C's predefined names stands for.
pub(crate) fn constant<'a>(name: &str) -> Option<ExprKind<'a>> {
    use Prim::*;
    if let Some(value) = mathematical(name) {
        return Some(ExprKind::Unsuffixed(value));
    }
    Some(ExprKind::Literal(match name {
        "true" => Literal::highest(Bool),
        "false" => Literal::lowest(Bool),
        "INFINITY" | "HUGE_VALF" => Literal::highest(F32),
        "HUGE_VAL" => return Some(ExprKind::Unsuffixed(f64::INFINITY)),
        "NAN" => Literal::of(F32, f64::NAN),
        "FLT_MAX" | "MAXFLOAT" => Literal::of(F32, f32::MAX.into()),
        "FLT_MIN" => Literal::of(F32, f32::MIN_POSITIVE.into()),
        "FLT_EPSILON" => Literal::of(F32, f32::EPSILON.into()),
        "DBL_MAX" => Literal::of(F64, f64::MAX),
        "DBL_MIN" => Literal::of(F64, f64::MIN_POSITIVE),
        "DBL_EPSILON" => Literal::of(F64, f64::EPSILON),
        "CHAR_BIT" => Literal::of(I32, 8.0),
        "CHAR_MIN" | "SCHAR_MIN" => Literal::of(I32, i8::MIN.into()),
        "CHAR_MAX" | "SCHAR_MAX" => Literal::of(I32, i8::MAX.into()),
        "UCHAR_MAX" => Literal::of(I32, u8::MAX.into()),
        "SHRT_MIN" => Literal::of(I32, i16::MIN.into()),
        "SHRT_MAX" => Literal::of(I32, i16::MAX.into()),
        "USHRT_MAX" => Literal::of(I32, u16::MAX.into()),
        "INT_MIN" => Literal::lowest(I32),
        "INT_MAX" => Literal::highest(I32),
        "UINT_MAX" => Literal::highest(U32),
        "LONG_MIN" => Literal::lowest(I64),
        "LONG_MAX" => Literal::highest(I64),
        "ULONG_MAX" => Literal::highest(U64),
        _ => Literal::of(F32, mathematical(name.strip_suffix("_F")?)?),
    }))
}

fn mathematical(name: &str) -> Option<f64> {
    Some(match name {
        "M_E" => consts::E,
        "M_LOG2E" => consts::LOG2_E,
        "M_LOG10E" => consts::LOG10_E,
        "M_LN2" => consts::LN_2,
        "M_LN10" => consts::LN_10,
        "M_PI" => consts::PI,
        "M_PI_2" => consts::FRAC_PI_2,
        "M_PI_4" => consts::FRAC_PI_4,
        "M_1_PI" => consts::FRAC_1_PI,
        "M_2_PI" => consts::FRAC_2_PI,
        "M_2_SQRTPI" => consts::FRAC_2_SQRT_PI,
        "M_SQRT2" => consts::SQRT_2,
        "M_SQRT1_2" => consts::FRAC_1_SQRT_2,
        _ => return None,
    })
}
