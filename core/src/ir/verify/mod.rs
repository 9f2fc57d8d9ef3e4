//! The one check of the IR. Backends trust whatever passes it.

mod function;
mod kernel;
mod module;

pub use function::Verified;
pub use kernel::verify;
pub use module::verify_module;
