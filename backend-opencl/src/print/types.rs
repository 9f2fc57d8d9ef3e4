//! The C types of values, and how the elements of a buffer are declared and reached.
//!
//! A buffer of numbers is a pointer to their parts. A struct is declared flat, with its padding
//! spelled out, so if the device agrees on its size then it agrees on every offset.

use clarray_core::dtype::{DType, Prim};
use clarray_core::ir::Module;

use super::writer::{Writer, emit};

/// The OpenCL C type of a value. A `bool` is a `uchar` that holds 0 or 1.
pub fn c_type(ty: Prim) -> &'static str {
    use Prim::*;
    match ty {
        Bool | U8 => "uchar",
        I8 => "char",
        I16 => "short",
        U16 => "ushort",
        I32 => "int",
        U32 => "uint",
        I64 => "long",
        U64 => "ulong",
        F32 => "float",
        F64 => "double",
    }
}

/// The struct types in memory, each once. Their place here names them, since Rust's names need
/// not be unique.
fn structs(module: &Module) -> Vec<DType> {
    let arrays = module.arrays.iter().map(|array| array.dtype);
    let mut structs = Vec::new();
    for dtype in arrays.chain(module.tables.iter().map(|table| table.dtype)) {
        if dtype.is_struct() && !structs.contains(&dtype) {
            structs.push(dtype);
        }
    }
    structs
}

pub fn declare_structs(out: &mut Writer, module: &Module) {
    for (number, dtype) in structs(module).into_iter().enumerate() {
        emit!(out, "\ntypedef struct {{");
        let mut end = 0;
        let mut pad = |out: &mut Writer, to: usize, then: usize| {
            if to > end {
                emit!(out, "uchar padding{end}[{}];", to - end);
            }
            end = to + then;
        };
        for (i, field) in dtype.fields().iter().enumerate() {
            pad(out, field.offset, field.prim.size());
            emit!(out, "{} field{i};", c_type(field.prim));
        }
        pad(out, dtype.size(), 0);
        emit!(
            out,
            "}} struct{number}_t;
            typedef char struct{number}_has_the_hosts_layout[sizeof(struct{number}_t) == {} ? 1 : -1];",
            dtype.size()
        );
    }
}

/// What a pointer to a buffer of these elements points to.
pub fn pointee(module: &Module, dtype: DType) -> String {
    match structs(module).iter().position(|&other| other == dtype) {
        Some(number) => format!("struct{number}_t"),
        None => c_type(dtype.part()).into(),
    }
}

/// A field of the element at `position` in a buffer. It can be assigned to.
pub fn field_of(buffer: &str, dtype: DType, position: &str, field: usize) -> String {
    match dtype {
        DType::Prim(_) => format!("{buffer}[{position}]"),
        DType::Complex(_) => format!("{buffer}[2 * ({position}) + {field}]"),
        DType::Struct(_) => format!("{buffer}[{position}].field{field}"),
    }
}
