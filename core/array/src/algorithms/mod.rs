//! The parallel algorithms, as users call them.

mod bins;
mod compact;
mod histogram;
mod quantile;
mod random;
mod repeat;
mod scan;
pub(crate) mod scatter;
mod search;
mod sort;
mod unique;

pub use bins::Bins;
pub(crate) use compact::counted;
pub use quantile::IntoQuantiles;
pub use random::Philox;
pub use repeat::IntoRepeats;
pub use scan::{Exclusive, IntoScanAxis, Segmented};
pub use search::Side;
pub use sort::{Ascending, Descending, IntoOrder};
