//! Lines of C, indented by their braces.

/// Adds formatted lines to a [`Writer`].
macro_rules! emit {
    ($out:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $out.lines(&text)
    }};
}
pub(super) use emit;

#[derive(Default)]
pub struct Writer {
    text: String,
    depth: usize,
}

impl Writer {
    /// Adds lines, whatever their own indentation. A block opens at the end of a line and
    /// closes at the start of one.
    pub fn lines(&mut self, lines: &str) {
        for line in lines.lines().map(str::trim) {
            self.depth -= usize::from(line.starts_with('}'));
            if !line.is_empty() {
                self.text += &"    ".repeat(self.depth);
            }
            self.text += line;
            self.text += "\n";
            self.depth += usize::from(line.ends_with('{'));
        }
    }

    pub fn verbatim(&mut self, text: &str) {
        self.text += text;
    }

    pub fn finish(self) -> String {
        self.text
    }
}
