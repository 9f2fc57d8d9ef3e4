//! Kernels as Rust closures. A closure runs once, on stand-ins that record what is done to them.

/// Makes a type with an element parameter `Copy` and `Debug`, whatever that parameter is.
macro_rules! handle {
    ($type:ident) => {
        impl<T> Clone for $type<'_, T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $type<'_, T> {}

        impl<T> std::fmt::Debug for $type<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}<{}>", stringify!($type), std::any::type_name::<T>())
            }
        }
    };
}

mod control;
pub mod derive;
mod functions;
mod groups;
mod lists;
mod operators;
mod run;
mod table;
mod tracer;
mod val;

pub use control::{Values, Var};
pub use derive::Struct;
pub use groups::{Inputs, Outputs, Targets};
pub use lists::{List, flat_map};
pub(crate) use run::monoid;
pub use run::{for_each, map};
pub use table::{Index, Table, TableMut};
pub use tracer::Tracer;
pub use val::{IntoVal, Operand, Val};
