//! The report as text: the table of times, the table of limits, and what could not be measured.

use crate::report::{Comparison, Record, Report, compare, format_time};
use crate::workload::Group;
use crate::workloads::{self, limits::TENFOLD};

/// A heading that starts with `<` is of a column aligned to the left.
const TIMES: [&str; 12] = [
    "<Device",
    "<Workload",
    "Elements",
    "Time",
    "GB/s",
    "Of copy",
    "<Best peer",
    "Its time",
    "Ratio",
    "<Yardstick",
    "Its time",
    "Ratio",
];
const LIMITS: [&str; 8] = [
    "<Device",
    "<Workload",
    "n",
    "Scratch at n",
    "at 10 n",
    "Time an element at n",
    "at 10 n",
    "Ratio",
];

/// The whole report. A ratio is clarray's time over the other's.
pub fn render(report: &Report) -> String {
    let devices = compare(&report.records);
    let lines = |line: fn(&[Comparison]) -> Option<String>| {
        devices.iter().filter_map(|rows| line(rows)).collect::<String>()
    };
    let sections = [
        lines(legend),
        align(&TIMES, devices.iter().flat_map(|rows| time_rows(rows)).collect()),
        lines(geometric_mean),
        align(&LIMITS, devices.iter().flat_map(|rows| limit_rows(rows)).collect()),
        list("Absent peers", &report.absent),
        list("Skipped", &report.skipped),
        list("Failed peers and yardsticks", &report.rival_failures),
        list("Failed", &report.failures),
    ];
    let sections: Vec<_> = sections.into_iter().filter(|text| !text.is_empty()).collect();
    sections.join("\n")
}

fn legend(rows: &[Comparison]) -> Option<String> {
    let first = rows.first()?.ours;
    Some(format!("{}: {}\n", first.device, first.device_name))
}

fn time_rows(rows: &[Comparison]) -> Vec<[String; 12]> {
    let copy = rows.iter().find(|row| row.ours.group == Group::Baseline);
    let cells = |row: &Comparison| {
        let ours = row.ours;
        let speed = (ours.group != Group::Latency).then(|| ours.gigabytes_per_second());
        let share = speed.zip(copy).map(|(speed, copy)| speed / copy.ours.gigabytes_per_second());
        let beside = |other: &Record| {
            let ratio = format!("{:.2}", row.ratio_to(other));
            [other.runner.clone(), format_time(other.median_us), ratio]
        };
        let [peer, peer_time, peer_ratio] = row.best_peer.map(beside).unwrap_or_default();
        let [stick, stick_time, stick_ratio] = row.yardstick.map(beside).unwrap_or_default();
        [
            ours.device.clone(),
            ours.workload.clone(),
            ours.elements.to_string(),
            format_time(ours.median_us),
            speed.map(|speed| format!("{speed:.1}")).unwrap_or_default(),
            share.map(|share| format!("{:.0}%", share * 100.0)).unwrap_or_default(),
            peer,
            peer_time,
            peer_ratio,
            stick,
            stick_time,
            stick_ratio,
        ]
    };
    rows.iter().filter(|row| row.ours.group != Group::Limits).map(cells).collect()
}

fn geometric_mean(rows: &[Comparison]) -> Option<String> {
    let of_group = |group: Group| {
        let members = rows.iter().filter(|row| row.ours.group == group);
        let logs: Vec<_> =
            members.filter_map(|row| Some(row.ratio_to(row.best_peer?).ln())).collect();
        (!logs.is_empty()).then(|| {
            format!(
                "{}: {:.3} × the best peer, the geometric mean over {} of the {} workloads in {}\n",
                rows[0].ours.device,
                (logs.iter().sum::<f64>() / logs.len() as f64).exp(),
                logs.len(),
                workloads::all().iter().filter(|workload| workload.group == group).count(),
                group.name(),
            )
        })
    };
    [Group::Core, Group::Everyday, Group::Programs]
        .into_iter()
        .filter_map(of_group)
        .reduce(|all, line| all + &line)
}

fn limit_rows(rows: &[Comparison]) -> Vec<[String; 8]> {
    let records = rows.iter().map(|row| row.ours).filter(|ours| ours.group == Group::Limits);
    let find = |name: &str| records.clone().find(|record| record.workload == name);
    let picoseconds = |record: &Record| record.median_us * 1e6 / record.elements as f64;
    let cells = |record: &Record| {
        let name = record.workload.trim_end_matches(TENFOLD);
        let pair = [find(name), find(&format!("{name}{TENFOLD}"))];
        let [small, large] = pair;
        // A pair has one row, made when its first member comes by.
        if small.or(large)? != record {
            return None;
        }
        let scratch = pair.map(|side| Some(format!("{} B", side?.scratch_bytes?)));
        let time = pair.map(|side| Some(format!("{:.2} ps", picoseconds(side?))));
        let [scratch_small, scratch_large] = scratch.map(Option::unwrap_or_default);
        let [time_small, time_large] = time.map(Option::unwrap_or_default);
        let ratio = small.zip(large).map(|(small, large)| picoseconds(large) / picoseconds(small));
        Some([
            record.device.clone(),
            name.to_owned(),
            small.map_or(record.elements / 10, |small| small.elements).to_string(),
            scratch_small,
            scratch_large,
            time_small,
            time_large,
            ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default(),
        ])
    };
    records.clone().filter_map(cells).collect()
}

/// Lays out a table without the columns that no row fills.
fn align<const N: usize>(headings: &[&str; N], rows: Vec<[String; N]>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut lines = vec![String::new(); rows.len() + 1];
    for (column, heading) in headings.iter().enumerate() {
        let cells = rows.iter().map(|row| row[column].as_str());
        if cells.clone().all(str::is_empty) {
            continue;
        }
        let cells = std::iter::once(heading.trim_start_matches('<')).chain(cells);
        let width = cells.clone().map(|cell| cell.chars().count()).max().unwrap_or(0);
        for (line, cell) in lines.iter_mut().zip(cells) {
            line.push_str(&if heading.starts_with('<') {
                format!("{cell:<width$}  ")
            } else {
                format!("{cell:>width$}  ")
            });
        }
    }
    lines.iter().map(|line| line.trim_end().to_owned() + "\n").collect()
}

fn list(title: &str, items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    format!("{title}:\n  {}\n", items.join("\n  "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{LIBRARY, RAYON_LOOP};

    fn rendered(records: Vec<Record>) -> String {
        render(&Report { records, ..Report::default() })
    }

    fn row(text: &str, workload: &str) -> String {
        let line = text.lines().find(|line| line.contains(workload)).unwrap();
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn rows_compare_with_the_copy_the_best_peer_and_the_yardstick() {
        let text = rendered(vec![
            Record::example(Group::Baseline, "copy", LIBRARY, 100.0),
            Record::example(Group::Core, "axpy", LIBRARY, 200.0),
            Record::example(Group::Core, "axpy", RAYON_LOOP, 160.0),
            Record::example(Group::Core, "axpy", "NumPy", 800.0),
            Record::example(Group::Core, "dot", LIBRARY, 50.0),
            Record::example(Group::Core, "dot", "NumPy", 50.0),
        ]);
        assert_eq!(
            row(&text, "axpy"),
            "cpu axpy 1000000 200 µs 5.0 50% NumPy 800 µs 0.25 rayon loop 160 µs 1.25"
        );
        assert!(text.contains("0.500 × the best peer, the geometric mean over 2 of the 10"));
    }

    #[test]
    fn without_peers_their_columns_are_left_out() {
        let text = rendered(vec![Record::example(Group::Core, "axpy", LIBRARY, 1.0)]);
        assert_eq!(row(&text, "Workload"), "Device Workload Elements Time GB/s");
    }

    #[test]
    fn the_two_sizes_of_a_limit_share_a_row() {
        let limit = |name, elements, time| Record {
            elements,
            scratch_bytes: Some(256),
            ..Record::example(Group::Limits, name, LIBRARY, time)
        };
        let text =
            rendered(vec![limit("fused_map", 1000, 1.0), limit("fused_map_x10", 10_000, 12.0)]);
        assert_eq!(text.matches("fused_map").count(), 1);
        assert_eq!(
            row(&text, "fused_map"),
            "cpu fused_map 1000 256 B 256 B 1000.00 ps 1200.00 ps 1.20"
        );
    }

    #[test]
    fn failures_are_shown_even_when_nothing_was_timed() {
        let report = Report { failures: vec!["axpy: out of memory".into()], ..Report::default() };
        assert_eq!(render(&report), "Failed:\n  axpy: out of memory\n");
    }
}
