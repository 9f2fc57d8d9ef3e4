//! Matrix products and factorisations.

/// A module with a check for each float and complex type, which calls a generic function.
macro_rules! for_each_field {
    ($name:ident) => {
        mod $name {
            use clarray::prelude::{Complex32, Complex64};
            use clarray_conformance::differential::Verdict;
            use clarray_conformance::subject::device;

            #[apply(check)]
            fn in_f32() -> Verdict {
                super::$name::<f32>()
            }

            #[apply(check)]
            fn in_complex_f32() -> Verdict {
                super::$name::<Complex32>()
            }

            #[apply(check)]
            fn in_f64_where_the_device_has_it() -> Verdict {
                if device().supports::<f64>() { super::$name::<f64>() } else { Ok(()) }
            }

            #[apply(check)]
            fn in_complex_f64_where_the_device_has_it() -> Verdict {
                if device().supports::<f64>() { super::$name::<Complex64>() } else { Ok(()) }
            }
        }
    };
}

mod bad_input;
mod collections;
mod contractions;
mod factors;
mod fusion;
pub mod host;
mod products;
mod spectra;

pub use factors::sample;
