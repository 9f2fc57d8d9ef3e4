//! The command, run as a user runs it. Nothing here depends on how long a workload takes.

use std::fs;
use std::process::{Command, Output};

use clarray_benches::{Record, select};

fn bench(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_clarray-bench"));
    command.args(arguments).output().unwrap()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[test]
fn a_quick_run_on_the_cpu_backend_checks_and_times_every_workload() {
    let folder = tempfile::tempdir().unwrap();
    let json = folder.path().join("times.json");
    let output = bench(&["--device", "cpu", "--quick", "--json", json.to_str().unwrap()]);
    assert!(output.status.success(), "{}", text(&output.stderr));

    let records: Vec<Record> = serde_json::from_slice(&fs::read(json).unwrap()).unwrap();
    let ours = records.iter().filter(|record| record.runner == "clarray");
    let timed: Vec<_> = ours.map(|record| record.workload.as_str()).collect();
    let all: Vec<_> = select(None).unwrap().iter().map(|workload| workload.name).collect();
    assert_eq!(timed, all);
    let table = text(&output.stdout);
    assert!(table.contains("stencil") && table.contains("fused_reduce"), "{table}");
}

#[test]
fn a_warm_start_builds_nothing() {
    let output = bench(&["startup", "--device", "opencl", "--rounds", "1"]);
    let (table, message) = (text(&output.stdout), text(&output.stderr));
    if clarray::device("opencl").is_err() {
        return assert!(message.contains("no device matches"), "{message}");
    }
    let builds = table.lines().skip(2).filter_map(|row| row.rsplit(' ').next());
    assert_eq!(Vec::from_iter(builds), ["4", "4", "4", "0"], "{table}{message}");
}

#[test]
fn bad_input_is_named_before_anything_runs() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing").join("times.json");
    let missing = missing.to_str().unwrap();
    let cases: [(&[&str], &str); 5] = [
        (&["startup", "--device", "cpu"], "only an OpenCL device"),
        (&["--device", "abacus"], "abacus"),
        (&["--device", "cpu", "stensil"], "stensil"),
        (&["--device", "cpu", "--json", missing], "cannot write"),
        (&["chart", missing, missing], "cannot read"),
    ];
    for (arguments, complaint) in cases {
        let output = bench(arguments);
        let message = text(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(message.starts_with("error: ") && message.contains(complaint), "{message}");
    }
}
