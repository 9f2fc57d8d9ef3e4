//! The parallel algorithms, as users call them.

mod bins;
mod compact;
mod distributions;
mod histogram;
mod lists;
mod put;
mod quantile;
mod random;
mod repeat;
mod scan;
mod scatter;
mod scatter_add;
mod search;
mod select;
mod sort;
mod unique;

pub use bins::Bins;
pub use distributions::Parameter;
pub use lists::{List, flat_map};
pub use quantile::IntoQuantiles;
pub use random::Philox;
pub use repeat::IntoRepeats;
pub use scan::{Exclusive, IntoScanAxis, Segmented, WithInitial};
pub use search::Side;
pub use sort::{Ascending, Descending, IntoOrder, lexsort};
pub use unique::Unique;
