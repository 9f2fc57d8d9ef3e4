//! The check of one argument of a text kernel against its parameter.

use clarray_array::argument::Passed;
use clarray_array::external::Access;
use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::engine::{Graph, Node};
use clarray_core::few;

use crate::lower::{Parameter, whole};
use crate::types::Type;
use crate::vectors::{self, along_last_axis};

/// Says what keeps an argument from being this parameter. A scalar becomes a node of the right type.
pub(super) fn fit(passed: &mut Passed<'_>, parameter: &Parameter) -> Result<(), String> {
    let (ty, is_array) = (&parameter.ty, parameter.is_array);
    match (&*passed, passed.graph()) {
        (&Passed::Scalar(dtype, ref fields), _) if !is_array => {
            *passed = Passed::Array(Access::Read(scalar(dtype, fields, ty)?));
            Ok(())
        }
        (_, None) => Err("is an array, and is given a scalar".into()),
        (_, Some(graph)) if !is_array && !vectors::shape(graph, ty).is_empty() => {
            Err(format!("is a scalar, and is given an array of shape {:?}", graph.shape()))
        }
        (_, Some(graph)) if !ty.accepts(graph.dtype) && along_last_axis(graph, ty).is_none() => {
            Err(match *ty {
                Type::Vector(prim, len) => format!(
                    "needs {prim} with a last axis of {len}, or elements of {len} of them, and is given {} of shape {:?}",
                    graph.dtype,
                    graph.shape()
                ),
                _ => mismatch("an array", graph.dtype, ty),
            })
        }
        (Passed::Array(Access::Read(_)), _) if parameter.usage.written => {
            Err("is written, so its array must be passed as `&mut`".into())
        }
        _ => Ok(()),
    }
}

fn mismatch(what: &str, given: DType, wanted: &Type) -> String {
    match (given, wanted) {
        (DType::Struct(_), Type::Struct(_)) => {
            format!(
                "needs {}, and is given {what} of {}",
                wanted.describe(),
                Type::of(given).describe()
            )
        }
        _ => format!("is given {what} of {given}"),
    }
}

/// A scalar as a parameter's type, if that changes no more than its rounding.
fn scalar(given: DType, fields: &[Literal], wanted: &Type) -> Result<Graph, String> {
    let convert = |value: Literal, to: Prim| {
        let (converted, fits);
        if value.prim().is_float() {
            converted = Literal::of(to, value.to_f64());
            fits = converted.to_f64().is_finite() == value.to_f64().is_finite();
        } else {
            converted = whole(to, value.to_integer());
            fits = to.is_float() || converted.to_integer() == value.to_integer();
        }
        fits.then_some(converted).ok_or_else(|| format!("cannot hold {value}"))
    };
    let (dtype, fields) = match (given, wanted) {
        (_, &Type::Vector(to, len))
            if fields.len() == len && (to.is_float() || !given.prims().any(Prim::is_float)) =>
        {
            let fields =
                fields.iter().map(|&field| convert(field, to)).collect::<Result<_, _>>()?;
            (vectors::dtype(to, len, len.next_power_of_two()), fields)
        }
        _ if fields.len() != given.fields().len() => {
            return Err(format!("is given a vector of {} {given}", fields.len()));
        }
        _ if wanted.accepts(given) => (given, fields.into()),
        (DType::Prim(from), &Type::Prim(to)) if to.is_float() || !from.is_float() => {
            (DType::Prim(to), few![convert(fields[0], to)?])
        }
        (DType::Prim(_) | DType::Complex(_), &Type::Complex(to)) => {
            let imaginary = fields.get(1).copied().unwrap_or(Literal::of(to, 0.0));
            (DType::Complex(to), few![convert(fields[0], to)?, convert(imaginary, to)?])
        }
        _ => return Err(mismatch("a scalar", given, wanted)),
    };
    Ok(Node::from_literals(dtype, fields))
}
