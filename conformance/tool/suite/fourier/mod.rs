//! Fourier, cosine and sine transforms.

/// A module with a check for each float type, which calls a generic function.
macro_rules! for_each_float {
    ($name:ident) => {
        mod $name {
            use clarray_conformance::differential::Verdict;
            use clarray_conformance::subject::device;

            #[apply(check)]
            fn in_f32() -> Verdict {
                super::$name::<f32>()
            }

            #[apply(check)]
            fn in_f64_where_the_device_has_it() -> Verdict {
                if device().supports::<f64>() { super::$name::<f64>() } else { Ok(()) }
            }
        }
    };
}

mod bad_input;
mod conventions;
mod cosines;
mod fusion;
mod lengths;
mod signals;
