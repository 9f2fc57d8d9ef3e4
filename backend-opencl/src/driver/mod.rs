//! Every call into the OpenCL driver, once, on handles that own their objects.

mod call;
pub mod codes;
mod context;
mod exit;
mod handles;
mod library;
mod program;
mod query;
mod queue;
mod signature;
mod turn;

pub use call::{Failure, Outcome};
pub(crate) use exit::post_sentry;
pub use handles::{
    Context, DeviceId, Event, Kernel, Memory, PlatformId, Program, Queue, Sampler, Waiting,
};
pub(crate) use library::library;
pub use program::Argument;
pub(crate) use query::version;
pub use query::{number, numbers, text};
pub use queue::{NdRange, Until, WaitList, with_event};
pub use signature::{Parameter, Signature};
pub(crate) use turn::take_turns_in;
