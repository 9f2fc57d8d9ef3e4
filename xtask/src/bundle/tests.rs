//! Bundles of stand-ins for the real programs, which are slow to build.

use super::*;

/// Programs that each print their arguments.
fn programs(examples: &[&str]) -> Vec<Program> {
    let program = |name: &str, kind| Program {
        name: name.into(),
        kind,
        path: "/bin/echo".into(),
        package: cargo::root().into(),
    };
    let fixed = [
        program(CONFORMANCE, Kind::Binary),
        program("opencl", Kind::IntegrationTests),
        program("clarray-bench", Kind::Binary),
    ];
    examples.iter().map(|name| program(name, Kind::Example)).chain(fixed).collect()
}

fn listing(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_new_bundle_replaces_the_last_one_and_keeps_other_files() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes"), "mine").unwrap();
    write(folder.path(), &programs(&["old"]), LIMIT).unwrap();
    assert!(folder.path().join(EXAMPLES).exists());
    write(folder.path(), &programs(&[]), LIMIT).unwrap();
    let expected = [RECORD, "clarray-bench", CONFORMANCE, "notes", "opencl", "run"];
    assert_eq!(listing(folder.path()), expected);
}

#[test]
fn a_file_that_no_bundle_wrote_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("run"), "mine").unwrap();
    let error = write(folder.path(), &programs(&[]), LIMIT).unwrap_err();
    assert!(error.to_string().contains("`run`"), "{error}");
    assert_eq!(listing(folder.path()), ["run"]);
    assert_eq!(fs::read_to_string(folder.path().join("run")).unwrap(), "mine");
}

#[test]
fn a_bundle_over_the_limit_is_not_written() {
    let folder = tempfile::tempdir().unwrap();
    let error = write(folder.path(), &programs(&[]), 1024).unwrap_err();
    assert!(error.to_string().contains("over the limit"), "{error}");
    assert!(listing(folder.path()).is_empty());
}

#[test]
fn the_script_runs_each_program_with_its_arguments() {
    let folder = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    let programs = programs(&["devices", "stats"]);
    write(folder.path(), &programs, LIMIT).unwrap();
    for name in [CONFORMANCE, "opencl", "clarray-bench", "devices", "stats"] {
        // Written by another process: a file open for writing while a thread forks cannot be run.
        let text = format!("#!/bin/sh\necho {name} $# \"$@\"\n");
        let mut writer = Command::new("sh");
        writer.args(["-c", "printf %s \"$0\" > \"$1\"", &text]).arg(folder.path().join(name));
        crate::execute(&mut writer).unwrap();
    }
    let mut packer = Command::new("tar");
    crate::execute(packer.current_dir(&folder).args(["-cJf", EXAMPLES, "devices", "stats"]))
        .unwrap();
    let run = |arguments: &[&str]| {
        let output = Command::new("sh").arg(folder.path().join("run")).args(arguments).output();
        let output = output.unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(run(&[]), (0, "devices 0\nclarray-conformance 1 test\nopencl 0\n".into()));
    assert_eq!(
        run(&["test", "sum"]),
        (0, "devices 0\nclarray-conformance 2 test sum\nopencl 1 sum\n".into())
    );
    assert_eq!(run(&["opencl", "cache"]), (0, "opencl 1 cache\n".into()));
    assert_eq!(run(&["conform", "sum"]), (0, "clarray-conformance 1 sum\n".into()));
    assert_eq!(run(&["bench", "--peers"]), (0, "clarray-bench 1 --peers\n".into()));
    assert_eq!(run(&["stats", "a b.npy"]), (0, "stats 1 a b.npy\n".into()));
    assert_eq!(run(&["devices stats"]), (2, String::new()));
}
