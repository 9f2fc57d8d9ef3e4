//! Holds an argument against the parameter that the driver describes.
//!
//! The driver gives a type by its name alone, so a struct or a `typedef` takes anything of the
//! right kind.

use clarray_core::dtype::{DType, Prim};
use clarray_opencl::driver::Parameter;
use clarray_opencl::driver::codes::*;

use super::arguments::private::Given;

/// The scalar type and the number of components of a built-in type, or of what it points to.
fn built_in(name: &str) -> Option<(Prim, usize)> {
    let name = name.trim_end_matches(['*', ' ']).replace("unsigned ", "u");
    let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let components = match &name[scalar.len()..] {
        "" => 1,
        digits => digits.parse().ok().filter(|components| [2, 3, 4, 8, 16].contains(components))?,
    };
    let prim = match scalar {
        "cfloat_t" => return Some((Prim::F32, 2)),
        "cdouble_t" => return Some((Prim::F64, 2)),
        "char" => Prim::I8,
        "short" => Prim::I16,
        "int" => Prim::I32,
        "long" => Prim::I64,
        "uchar" => Prim::U8,
        "ushort" | "half" => Prim::U16,
        "uint" => Prim::U32,
        "ulong" => Prim::U64,
        "float" => Prim::F32,
        "double" => Prim::F64,
        _ => return None,
    };
    Some((prim, components))
}

fn is_made_of(dtype: DType, prim: Prim) -> bool {
    dtype.prims().all(|own| own == prim || (own == Prim::Bool && prim.size() == 1))
}

fn spelled(component: impl ToString, components: usize) -> String {
    if components == 1 {
        component.to_string()
    } else {
        format!("[{}; {components}]", component.to_string())
    }
}

fn describe(given: &Given<'_>) -> String {
    match given {
        Given::Array(array) => format!("an array of {}", array.dtype()),
        Given::Value { dtype, components, .. } => {
            format!("a value of type {}", spelled(dtype, *components))
        }
        Given::Local(local) => format!("local memory of {}", local.dtype),
        Given::Image { pixels, dimensions, .. } => {
            format!("a {dimensions}-d `&{}Image`", if pixels.is_written() { "mut " } else { "" })
        }
        Given::Sampler(_) => "a sampler".into(),
    }
}

/// What the parameter takes, if that is not what it was given.
fn wanted(parameter: &Parameter, given: &Given<'_>) -> Option<String> {
    let Parameter { type_name: name, space, access, .. } = parameter;
    let known = built_in(name);
    let points_to = |dtype| known.is_none_or(|(prim, _)| is_made_of(dtype, prim));
    let is_private = *space == CL_KERNEL_ARG_ADDRESS_PRIVATE;
    let image = (1..=3).find(|rank| name.ends_with(&format!("image{rank}d_t")));
    let has_access = *access != CL_KERNEL_ARG_ACCESS_NONE && !is_private && !name.ends_with('*');

    let (fits, wanted) = if image.is_some() || has_access {
        let writes = [CL_KERNEL_ARG_ACCESS_WRITE_ONLY, CL_KERNEL_ARG_ACCESS_READ_WRITE];
        let writes = writes.contains(access);
        let fits = matches!(given, Given::Image { pixels, dimensions, .. }
            if image.is_none_or(|rank| rank == *dimensions) && (pixels.is_written() || !writes));
        let rank = image.map_or(String::new(), |rank| format!("{rank}-d "));
        (fits, format!("a {rank}`&{}Image`", if writes { "mut " } else { "" }))
    } else if name.ends_with("sampler_t") {
        (matches!(given, Given::Sampler(_)), "a `&Sampler`".into())
    } else if *space == CL_KERNEL_ARG_ADDRESS_LOCAL {
        let fits = matches!(given, Given::Local(local) if points_to(local.dtype));
        (fits, format!("`Local::new::<{}>(len)`", known.map_or("T", |(prim, _)| prim.name())))
    } else if !is_private {
        let fits = matches!(given, Given::Array(array) if points_to(array.dtype()));
        (fits, known.map_or("an array".into(), |(prim, _)| format!("an array of {prim}")))
    } else if let Some((prim, components)) = known {
        let fits = matches!(given, Given::Value { dtype, components: count, bytes }
            if is_made_of(*dtype, prim)
                && count * dtype.fields().len() >= components
                && bytes.len() == prim.size() * components.next_power_of_two());
        (fits, format!("a value of type {}", spelled(prim, components)))
    } else if name.starts_with("struct ") {
        let fits = matches!(given, Given::Value { dtype, components, .. }
            if !matches!(dtype, DType::Prim(_)) || *components > 1);
        (fits, "a struct".into())
    } else {
        (matches!(given, Given::Value { .. } | Given::Sampler(_)), "a value".into())
    };
    (!fits).then_some(wanted)
}

/// Why the argument does not suit the parameter.
pub(super) fn mismatch(parameter: &Parameter, given: &Given<'_>) -> Option<String> {
    let wanted = wanted(parameter, given)?;
    Some(format!("it takes {wanted}, and was given {}", describe(given)))
}
