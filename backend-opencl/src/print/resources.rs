//! How a function names and declares what it uses besides its arguments.

use clarray_core::ir::{Array, Module, Resource, Space};

use super::types::{c_type, pointee};
use crate::quirks::passed_as;

pub fn name_of(module: &Module, resource: Resource) -> String {
    match resource {
        Resource::Array(array) => module.arrays[array].name.clone(),
        Resource::Table(table) => format!("table{table}"),
        Resource::TableLen(table) => format!("table{table}_len"),
        Resource::FaultLog => "faults".into(),
        Resource::Uniform(uniform) => module.uniforms[uniform].0.clone(),
    }
}

/// The qualifiers of a pointer into an address space.
pub fn qualifiers(space: Space) -> &'static str {
    match space {
        Space::Input => "global const",
        Space::Output => "global",
        Space::Volatile => "volatile global",
        Space::Local(_) => "local",
        Space::Private(_) => "private",
    }
}

/// The declaration of a parameter that passes a resource.
pub fn parameter(module: &Module, resource: Resource, name: &str) -> String {
    let (space, element) = match resource {
        Resource::Array(array) => {
            (module.arrays[array].space, pointee(module, module.arrays[array].dtype))
        }
        Resource::Table(table) => {
            let table = module.tables[table];
            (if table.written { Space::Output } else { Space::Input }, pointee(module, table.dtype))
        }
        Resource::FaultLog => (Space::Output, "uint".into()),
        Resource::TableLen(_) => return format!("ulong {name}"),
        Resource::Uniform(uniform) => {
            return format!("{} {name}", c_type(passed_as(module.uniforms[uniform].1)));
        }
    };
    format!("{} {element} *{name}", qualifiers(space))
}

/// The declaration of an array that a kernel holds itself, if it is one.
pub fn definition(module: &Module, array: &Array, name: &str) -> Option<String> {
    let (Space::Local(len) | Space::Private(len)) = array.space else { return None };
    let count = if array.dtype.is_complex() { 2 * len } else { len };
    let declared = format!("{} {name}[{count}]", pointee(module, array.dtype));
    Some(match array.space {
        // The alignment lets the compiler read neighbours as one vector. Beside many small arrays
        // the gaps could overfill local memory.
        Space::Local(_) if len * array.dtype.size() >= 256 => {
            format!("local {declared} __attribute__((aligned(16)));")
        }
        Space::Local(_) => format!("local {declared};"),
        _ => format!("{declared};"),
    })
}
