//! What the examples say when they cannot do their job: one line, which names the cause.

use std::io;
use std::path::Path;

use crate::files::{encode, file, header, npy};
use crate::process::{example, fails, stats};

#[track_caller]
fn assert_refused(path: impl AsRef<Path>, cause: &str) {
    let printed = fails(&mut stats(&path), cause);
    assert!(printed.stderr.contains(&format!("{:?}", path.as_ref())), "{printed:?}");
    assert_eq!(printed.stdout, "");
}

#[test]
fn stats_needs_exactly_one_argument() {
    fails(&mut example("stats"), "usage: stats FILE.npy");
    fails(stats("a.npy").arg("b.npy"), "usage: stats FILE.npy");
}

#[test]
#[cfg(unix)]
fn a_path_that_is_no_file_is_named() {
    use std::os::unix::ffi::OsStrExt;
    let folder = tempfile::tempdir().unwrap();
    assert_refused(&folder, "Is a directory");
    for name in [&b"missing.npy"[..], b"two\nlines.npy", b"not \xff UTF-8.npy"] {
        assert_refused(folder.path().join(std::ffi::OsStr::from_bytes(name)), "No such file");
    }
}

#[test]
fn other_formats_are_named() {
    assert_refused(file(b""), "the file is empty");
    assert_refused(file(b"1.0,2.0,3.0\n"), "not a .npy file");
    assert_refused(file(b"PK\x03\x04\x2d\0\0\0"), ".npz");
    assert_refused(file(b"\x80\x04\x95\x05\0\0\0"), "pickle");
}

#[test]
fn other_element_types_are_named() {
    for (descr, cause) in [
        ("'<c16'", "complex"),
        ("'<f2'", "float16"),
        ("'<f16'", "long double"),
        ("'<U3'", "strings"),
        ("'|S3'", "strings"),
        ("'<M8[s]'", "dates"),
        ("'|O'", "pickled Python objects"),
        ("'|V4'", "unsupported type"),
        ("[('a', '<i4'), ('é', '<f8')]", "structured"),
    ] {
        assert_refused(file(&encode(3, &header(descr, "False", "(1,)"), &[0; 16])), cause);
    }
    let not_ascii = header("[('é', '<f4')]", "False", "(1,)");
    assert_refused(file(&encode(1, &not_ascii, &[0; 4])), "structured");
}

#[test]
fn an_empty_array_is_refused() {
    assert_refused(npy("<f4", "(0,)", &[]), "empty, with shape [0]");
    assert_refused(npy("<f4", "(3, 0)", &[]), "empty, with shape [3, 0]");
}

#[test]
fn a_file_cut_short_anywhere_is_called_truncated() {
    let bytes = encode(1, &header("'<f4'", "False", "(2,)"), &[0; 8]);
    for len in [3, 9, 30, bytes.len() - 8, bytes.len() - 1] {
        assert_refused(file(&bytes[..len]), "truncated");
    }
}

#[test]
fn an_absurd_size_is_refused_before_it_is_allocated() {
    assert_refused(npy("<f4", "(1000000000000000,)", &[0; 8]), "needs 4000000000000000 bytes");
    assert_refused(npy("<f4", "(4294967296, 4294967296)", &[0; 8]), "too large");
    assert_refused(file(b"\x93NUMPY\x02\0\xff\xff\xff\xff{"), "header");
}

#[test]
fn a_damaged_header_is_called_so() {
    assert_refused(npy("<f4", "(-1,)", &[]), "damaged");
    assert_refused(file(&encode(1, "{'descr': ", &[])), "damaged");
    assert_refused(file(&encode(1, &"(".repeat(60_000), &[])), "damaged");
    assert_refused(file(&encode(9, "{}", &[])), "version");
}

#[test]
fn an_unknown_device_is_named() {
    let path = npy("|u1", "(1,)", &[1]);
    for mut command in [stats(&path), example("quickstart")] {
        assert_eq!(fails(command.env("CLARRAY_DEVICE", "abacus"), "abacus").stdout, "");
    }
}

#[test]
fn a_closed_pipe_is_an_error_and_no_panic() {
    let path = npy("|u1", "(1,)", &[1]);
    for mut command in [stats(&path), example("quickstart"), example("devices")] {
        let (_, writer) = io::pipe().unwrap();
        fails(command.env("CLARRAY_DEVICE", "cpu").stdout(writer), "cannot write");
    }
}
