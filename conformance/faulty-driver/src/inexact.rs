//! Rewrites OpenCL C so that its `float` divisions and square roots are a few ULP off.

/// `_Generic` leaves every other type as it was.
const PRELUDE: &str = "
static float faulty_nudge(float x, uint ulps) {
    const uint hash = (as_uint(x) * 2654435761u) >> 16;
    return isnormal(x) ? as_float(as_uint(x) + hash % (2u * ulps + 1u) - ulps) : x;
}
#define FAULTY_BY(y) / _Generic((y), float: 1.0f, default: (y)) \\
    * _Generic((y), float: faulty_nudge(1.0f / (float)(y), 1u), default: 1)
#define FAULTY_ROOT(x) _Generic((x), float: faulty_nudge(sqrt((float)(x)), 2u), default: sqrt(x))
";

/// The length of the name, number, call, cast or bracket that a text starts with.
fn operand_len(text: &str) -> usize {
    let mut depth = 0;
    let ends = |c: char| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        depth < 0 || (depth == 0 && !c.is_alphanumeric() && !"_.)]".contains(c))
    };
    text.find(ends).unwrap_or(text.len())
}

pub fn rewrite(source: &str) -> String {
    let (mut done, source) = (String::from(PRELUDE), source.replace("sqrt(", "FAULTY_ROOT("));
    let mut rest = &*source;
    while let Some((before, after)) = rest.split_once(" / ") {
        let (divisor, after) = after.split_at(operand_len(after));
        done += &format!("{before} FAULTY_BY({divisor})");
        rest = after;
    }
    done + rest
}
