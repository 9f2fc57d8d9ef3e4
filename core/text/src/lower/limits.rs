//! The words and functions of OpenCL C that the subset lacks, and what to write in their place.

use crate::mistake::Mistake;
use crate::syntax::Span;

/// The error for a type or a qualifier.
pub(super) fn unsupported_word(word: Span<'_>) -> Mistake {
    let instead = match word.text().trim_start_matches('_') {
        "local" => "read the array itself",
        half if half.starts_with("half") => "use `float`",
        atomic if atomic.starts_with("atomic_") => {
            "use a plain number with `atomic_add` and the like"
        }
        _ => "pass an array",
    };
    word.unsupported(format!("`{word}`"), instead)
}

/// How the names of functions start, and what takes their place.
const FUNCTIONS: [(&[&str], &str); 11] = [
    (&["get_global_id", "get_global_size"], "the index is `i`, and the length `n`"),
    (&["get_image_", "read_image", "write_image"], "pass an array"),
    (&["get_"], "work out what you need from `i` and `n`"),
    (&["barrier", "mem_fence", "read_mem_", "write_mem_"], "run one kernel after another"),
    (&["async_", "wait_group_", "prefetch"], "read the array itself"),
    (&["work_group_", "sub_group_"], "use a `ReductionKernel` or a `ScanKernel`"),
    (&["printf"], "write the value to an array"),
    (&["atomic_", "atom_"], "use `atomic_add`, `atomic_cmpxchg` and the others of OpenCL 1.2"),
    (&["vload", "vstore"], "use an array of `float`"),
    (&["convert_"], "convert with the usual rounding"),
    (&["remainder", "remquo", "rootn", "lgamma_r"], "use `fmod`, `pow` or `lgamma`"),
];

/// The error for a function, if OpenCL C has it.
pub(super) fn unsupported_function(name: Span<'_>) -> Option<Mistake> {
    let is_among = |starts: &[&str]| starts.iter().any(|start| name.text().starts_with(start));
    let (_, instead) = FUNCTIONS.iter().find(|(starts, _)| is_among(starts))?;
    Some(name.unsupported(format!("`{name}`"), instead))
}
