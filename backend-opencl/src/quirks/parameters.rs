//! How an entry point takes its numbers.
//!
//! NVIDIA (driver 580) takes 4 µs over a launch, and 0.14 µs more for each parameter, whether or not it has changed.
//! So there all the numbers are one struct.

use clarray_core::ir::{Function, Module, Resource};

use super::compiler::passed_as;
use super::target::Driver;

impl Driver {
    pub(crate) fn has_costly_parameters(self) -> bool {
        self == Driver::Nvidia
    }
}

/// The bytes of a number, or 0 for a buffer.
pub fn size_of_number(module: &Module, resource: Resource) -> usize {
    match resource {
        Resource::Array(_) | Resource::Table(_) | Resource::FaultLog => 0,
        Resource::TableLen(_) => size_of::<u64>(),
        Resource::Uniform(at) => passed_as(module.uniforms[at].1).size(),
    }
}

/// What has a parameter of its own, and the members of a struct that comes last, if there are any. The
/// wider members come first, so there is no gap between them.
pub fn parameters(module: &Module, entry: &Function) -> [Vec<Resource>; 2] {
    let all = module.parameters(entry);
    let of_size = |size| all.iter().copied().filter(move |&it| size_of_number(module, it) == size);
    match module.packs_numbers {
        true => [of_size(0).collect(), of_size(8).chain(of_size(4)).collect()],
        false => [all, Vec::new()],
    }
}
