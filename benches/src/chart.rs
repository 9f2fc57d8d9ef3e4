//! The chart for the docs: an SVG with one panel a device, of clarray's time over the best peer's.

use anyhow::{Result, ensure};

use crate::report::{Comparison, Record, compare, format_time};

const WIDTH: f64 = 800.0;
const MARGIN: f64 = 16.0;
const ROW: f64 = 20.0;
const BARS_LEFT: f64 = 140.0;
/// The length of a bar that ties with the best peer.
const PARITY: f64 = 220.0;
/// Longer bars are cut here, so that one loss does not shrink the rest. Labels keep the true ratio.
const LONGEST_RATIO: f64 = 1.3;
const TIMES_LEFT: f64 = BARS_LEFT + PARITY * LONGEST_RATIO + 60.0;

/// A page's theme need not be the system's, so the chart brings its own background: whichever
/// scheme applies, the text is readable on it.
const STYLE: &str = "\
text{font:12px system-ui,Helvetica,Arial,sans-serif;fill:#1f2328}\
.title{font-size:14px;font-weight:600}.note{fill:#59636e}.page{fill:#fff}\
.ahead{fill:#2f7fd8}.behind{fill:#d9730d}line{stroke:#818b98;stroke-dasharray:3 3}\
@media(prefers-color-scheme:dark){text{fill:#e6edf3}.note{fill:#9198a1}.page{fill:#0d1117}}";

/// Draws every workload in `records` that both clarray and a peer have a time for.
pub fn render(records: &[Record]) -> Result<String> {
    for record in records {
        ensure!(
            record.median_us > 0.0,
            "the time of {} by {} is not positive",
            record.workload,
            record.runner
        );
    }
    let mut canvas = Canvas::default();
    for rows in compare(records) {
        let raced: Vec<_> = rows.iter().filter_map(|row| Some((row, row.best_peer?))).collect();
        if !raced.is_empty() {
            canvas.panel(&raced);
        }
    }
    ensure!(
        !canvas.elements.is_empty(),
        "no workload has times for both clarray and a peer; run the benchmark with --peers"
    );
    Ok(canvas.finish())
}

/// Elements so far, and the baseline of the lowest line of text.
#[derive(Default)]
struct Canvas {
    elements: Vec<String>,
    y: f64,
}

impl Canvas {
    fn panel(&mut self, rows: &[(&Comparison, &Record)]) {
        let first = rows[0].0.ours;
        self.y += 1.6 * ROW;
        let title = format!("{} ({})", first.device_name, first.device);
        self.text(MARGIN, "class=\"title\"", &title);
        self.y += ROW;
        self.text(
            MARGIN,
            "class=\"note\"",
            "clarray's time over the best peer's; shorter is faster",
        );
        self.text(BARS_LEFT + PARITY, "class=\"note\" text-anchor=\"middle\"", "1.00");
        self.text(TIMES_LEFT + 60.0, "class=\"note\" text-anchor=\"end\"", "clarray");
        self.text(TIMES_LEFT + 80.0, "class=\"note\"", "best peer");
        let top = self.y + 5.0;
        for group in rows.chunk_by(|a, b| a.0.ours.group == b.0.ours.group) {
            self.y += ROW / 3.0;
            for (row, peer) in group {
                self.bar(row, peer);
            }
        }
        let (x, bottom) = (BARS_LEFT + PARITY, self.y + 6.0);
        self.elements.push(format!(r#"<line x1="{x}" y1="{top:.1}" x2="{x}" y2="{bottom:.1}"/>"#));
    }

    fn bar(&mut self, row: &Comparison, peer: &Record) {
        self.y += ROW;
        let ratio = row.ratio_to(peer);
        let length = ratio.min(LONGEST_RATIO) * PARITY;
        let class = if ratio <= 1.0 { "ahead" } else { "behind" };
        let top = self.y - 11.0;
        self.elements.push(format!(
            r#"<rect class="{class}" x="{BARS_LEFT}" y="{top:.1}" width="{length:.1}" height="14"/>"#
        ));
        self.text(BARS_LEFT - 8.0, "text-anchor=\"end\"", &row.ours.workload);
        // A label that the parity line would strike through moves past it.
        let end = if length > PARITY - 36.0 { length.max(PARITY) } else { length };
        let cut = if ratio > LONGEST_RATIO { "» " } else { "" };
        self.text(BARS_LEFT + end + 5.0, "class=\"ratio\"", &format!("{cut}{ratio:.2}"));
        self.text(TIMES_LEFT + 60.0, "text-anchor=\"end\"", &format_time(row.ours.median_us));
        let theirs = format!("{}, {}", format_time(peer.median_us), peer.runner);
        self.text(TIMES_LEFT + 80.0, "class=\"note\"", &theirs);
    }

    fn text(&mut self, x: f64, attributes: &str, text: &str) {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let y = self.y;
        self.elements.push(format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{text}</text>"#));
    }

    fn finish(self) -> String {
        let height = (self.y + MARGIN + 4.0).ceil();
        let elements = self.elements.join("\n");
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img">
<title>clarray's time relative to the best peer</title>
<style>{STYLE}</style>
<rect class="page" width="{WIDTH}" height="{height}" rx="6"/>
{elements}
</svg>
"#
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::LIBRARY;
    use crate::workload::Group;

    fn race(ours: f64, theirs: f64) -> [Record; 2] {
        [(LIBRARY, ours), ("NumPy", theirs)]
            .map(|(runner, time)| Record::example(Group::Core, "axpy", runner, time))
    }

    #[test]
    fn a_bar_is_as_long_as_its_ratio() {
        let svg = render(&race(1.0, 2.0)).unwrap();
        let bar = svg.lines().find(|line| line.starts_with("<rect class=\"ahead\"")).unwrap();
        assert!(bar.contains(&format!("width=\"{:.1}\"", PARITY / 2.0)), "{bar}");
    }

    #[test]
    fn a_heavy_loss_keeps_its_true_label() {
        let svg = render(&race(9.0, 1.0)).unwrap();
        assert!(svg.contains("<rect class=\"behind\"") && svg.contains("» 9.00"));
    }

    #[test]
    fn each_device_has_a_panel_with_its_name_escaped() {
        let other = race(1.0, 2.0).map(|record| Record { device: "opencl:0".into(), ..record });
        let svg = render(&[race(1.0, 2.0), other].concat()).unwrap();
        assert_eq!(svg.matches("Some &lt;CPU&gt; &amp; co").count(), 2);
    }

    #[test]
    fn no_peers_or_a_time_of_zero_is_an_error() {
        let message = |records: &[Record]| render(records).unwrap_err().to_string();
        assert!(message(&race(1.0, 2.0)[..1]).contains("--peers"));
        assert!(message(&race(1.0, 0.0)).contains("not positive"));
    }
}
