//! What must not compile, and that the compiler then says how to mend it.
//!
//! Each snippet is checked by `rustc` against the library that this test was built with. Only
//! phrases are looked for, so that the wording around them may change with the compiler.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const PARAMETERS: &str = "bools: Array<bool>, u8s: Array<u8>, mut i32s: Array<i32>, \
    u64s: Array<u64>, mut f32s: Array<f32>, f64s: Array<f64>, complexes: Array<Complex32>, \
    double: f64";

/// The compiler's errors for a function with this body, or `None` if it compiles.
fn errors(library: &Path, body: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("snippet.rs");
    let text = format!("use clarray::prelude::*;\npub fn f({PARAMETERS}) {{\n{body};\n}}");
    std::fs::write(&source, text).unwrap();
    let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--color=never"])
        .args(["-Aunused", "-Dunused_must_use", "--out-dir"])
        .args([folder.path(), &source])
        .arg(format!("--extern=clarray={}", library.display()))
        .arg(format!("-Ldependency={}", library.parent().unwrap().display()))
        .output()
        .expect("rustc runs");
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

/// The newest build of the library beside this test that the compiler can use.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let test = std::env::current_exe().unwrap();
    let files = test.parent().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_library = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libclarray-") && name.ends_with(".rlib")
    };
    let mut builds: Vec<PathBuf> = files.filter(is_library).collect();
    builds.sort_by_key(|path| path.metadata().and_then(|data| data.modified()).ok());
    let usable = |path: &PathBuf| errors(path, "let _ = i32s.cast::<f32>() * &f32s").is_none();
    builds.into_iter().rfind(usable).expect("a valid snippet compiles")
});

/// Checks that no snippet compiles, and that the errors of each have `phrase`.
#[track_caller]
fn assert_rejected(phrase: &str, snippets: &[&str]) {
    let complaint = |snippet: &&str| match errors(&LIBRARY, snippet) {
        Some(text) if text.contains(phrase) => None,
        Some(text) => Some(format!("`{snippet}` fails without {phrase:?}:\n{text}")),
        None => Some(format!("`{snippet}` compiles")),
    };
    let complaints: Vec<String> = snippets.iter().filter_map(complaint).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn arrays_with_no_common_type_ask_for_a_cast() {
    assert_rejected(
        ".cast",
        &[
            "let _ = &i32s + &f32s",
            "let _ = f32s.sin() * i32s",
            "let _ = &u64s - &i32s",
            "let _ = &f32s * &bools",
            "let _ = &complexes * &u8s",
            "let _ = i32s.less(&f32s)",
            "let _ = bools.select(&i32s, &f32s)",
            "let _ = f32s.dot(&i32s)",
            "f32s += &i32s",
            "let _ = f32s.assign(&i32s)",
        ],
    );
}

#[test]
fn a_scalar_that_does_not_fit_asks_for_a_cast() {
    assert_rejected(
        ".cast",
        &[
            "let _ = &i32s * 2.5",
            "let _ = &f32s * double",
            "let _ = &f32s * Complex64::I",
            "let _ = &u8s + 1i32",
            "let _ = i32s.greater(0.5)",
            "let _ = bools.select(0.5, &i32s)",
            "i32s *= 2.5",
        ],
    );
}

#[test]
fn a_scalar_on_the_left_that_does_not_fit_asks_for_a_cast() {
    assert_rejected(".cast", &["let _ = double * &i32s", "let _ = double * &f32s"]);
    // A literal leaves several impls to choose from, and the compiler then explains none.
    assert_rejected("E0277", &["let _ = 2.5 * &i32s"]);
}

#[test]
fn a_write_that_would_narrow_asks_for_a_cast() {
    assert_rejected(
        ".cast",
        &[
            "let _ = f32s.assign(&f64s)",
            "f32s += &f64s",
            "f32s *= Complex32::I",
            "let _ = f32s.clamp(0.0, &f64s)",
        ],
    );
}

#[test]
fn a_function_of_another_kind_of_number_asks_for_a_cast() {
    assert_rejected(
        ".cast",
        &[
            "let _ = i32s.mean()",
            "let _ = (&i32s + 1).std(1)",
            "let _ = &bools % &bools",
            "let _ = &bools + &bools",
            "let _ = i32s.take(&f32s)",
            "let _ = &f32s & &f32s",
        ],
    );
}

#[test]
fn a_math_function_of_integers_names_the_bound_that_they_miss() {
    assert_rejected("Inexact", &["let _ = i32s.sqrt()"]);
    assert_rejected("Float", &["let _ = (&i32s + 1).erf()"]);
}

#[test]
fn a_literal_must_be_in_the_range_of_the_array() {
    assert_rejected("out of range for `u8`", &["let _ = &u8s + 300", "let _ = 300 - &u8s"]);
}

#[test]
fn complex_numbers_have_no_order_and_no_cast_to_real() {
    assert_rejected("`abs()`", &["let _ = complexes.max()", "let _ = complexes.cast::<f32>()"]);
}

#[test]
fn nothing_is_reinterpreted_as_bool() {
    assert_rejected("`bool` is not one", &["let _ = u8s.reinterpret::<bool>()"]);
}

#[test]
fn an_expression_that_is_never_run_is_flagged() {
    assert_rejected("does nothing until it is evaluated", &["f32s.sin()"]);
}

#[test]
fn an_array_cannot_be_read_while_a_part_of_it_is_borrowed() {
    assert_rejected("E0502", &["let mut part = f32s.slice_mut(s![..]).unwrap(); part += &f32s"]);
}

#[test]
fn no_advice_narrows_floats_to_integers_or_casts_to_a_parameter() {
    assert_rejected("such as integers to floats", &["let _ = &u8s - &f32s"]);
    assert_rejected("T::of(0.5)", &["fn g<T: Float>(x: &Array<T>) { let _ = x * 0.2; }"]);
}

#[test]
fn a_negative_length_is_explained() {
    assert_rejected("has no -1", &["let _ = f32s.reshape([-1i32, 2])"]);
}
