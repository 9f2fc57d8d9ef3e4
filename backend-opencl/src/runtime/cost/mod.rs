//! Estimates what a launch costs, so that it can be kept short of a display's watchdog.
//!
//! The unit is one simple instruction of one work-item. An estimate errs on the high side, and
//! decides only where a launch is cut.

mod element;
mod iterations;
mod ranges;

pub use element::of_element;
