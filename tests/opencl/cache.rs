//! What the binary cache keeps apart, and what it survives.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use clarray::Result;
use clarray::opencl::{Program, ProgramBuilder, cache};
use clarray::prelude::*;

use crate::support::{alone, counting, fails, get, getter, launch, twin};

/// Runs a test with an empty cache, whose folder does not exist yet, beside a folder of its own.
fn with_cache(test: impl FnOnce(&Device, &Path) -> Result<()>) {
    alone(|device| {
        let folder = tempfile::tempdir().unwrap();
        cache::set_dir(folder.path().join("the cache"));
        cache::set_limit(64 << 20);
        test(device, folder.path())
    });
}

pub fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn entries() -> Vec<PathBuf> {
    files(&cache::dir().unwrap())
}

/// What a getter of this value stores, and whether it came from the cache.
fn build(builder: &ProgramBuilder, value: &str) -> Result<(i32, bool)> {
    let (directives, value) = value.rsplit_once('\n').unwrap_or(("", value));
    let program = builder.build(format!("{directives}\n{}", getter(value)))?;
    Ok((get(&program)?, program.is_cached()))
}

#[test]
fn a_cached_program_keeps_its_signatures_and_its_log() {
    with_cache(|device, _| {
        let (device, source) = (&twin(device), format!("#warning mind this\n{}", getter("1")));
        let (cold, warm) =
            (Program::from_source(device, &source)?, Program::from_source(device, &source)?);
        assert_eq!((cold.is_cached(), warm.is_cached(), device.stats().compiles), (false, true, 1));
        assert_eq!((get(&warm)?, warm.build_log()), (1, cold.build_log()));
        fails(launch!(warm.kernel("get")?, 1, (1.0f32,)), &["global int* out"]);
        Ok(())
    });
}

#[test]
fn generated_kernels_are_loaded_and_still_have_names_of_their_own() {
    with_cache(|device, _| {
        for compiles in [2, 0] {
            let device = twin(device);
            let x = counting(&device, 3);
            device.set_profiling(true);
            assert_eq!((&x + 1).eval()?.to_vec()?, [1, 2, 3]);
            assert_eq!((&x + &x).eval()?.to_vec()?, [0, 2, 4]);
            assert_eq!(
                (device.stats().compiles, device.take_profile().kernels.len()),
                (compiles, 2)
            );
        }
        Ok(())
    });
}

#[test]
fn the_key_covers_the_source_the_macros_the_options_and_the_headers() {
    with_cache(|device, _| {
        let with = |value| Program::builder(device).define("A", value);
        let header = |text| Program::builder(device).header("a.h", text);
        let cases = [
            (with(1), "A", 1),
            (with(1), "A + 1", 2),
            (with(3), "A", 3),
            (with(1).options("-cl-mad-enable"), "A", 1),
            (header("#define A 4"), "#include \"a.h\"\nA", 4),
            (header("#define A 5"), "#include \"a.h\"\nA", 5),
        ];
        for is_cached in [false, true] {
            for (builder, value, want) in &cases {
                assert_eq!(build(builder, value)?, (*want, is_cached), "{builder:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn an_edited_or_newly_shadowing_include_is_built_again() {
    with_cache(|device, folder| {
        let [first, second] = ["first", "second"].map(|name| folder.join(name));
        let write = |path: PathBuf, text: &str| {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        let builder = Program::builder(device).include_dir(&first).include_dir(&second);
        let (plain, computed) = ("#include <a.h>\nB", "#define NAME <a.h>\n#include NAME\nB");
        write(
            second.join("a.h"),
            "#ifndef A\n#define A\n#include \"a.h\"\n#include \"in/b.h\"\n#endif",
        );
        for value in [1, 2] {
            write(second.join("in/b.h"), &format!("#define B {value}"));
            assert_eq!(build(&builder, plain)?, (value, false));
            assert_eq!(build(&builder, plain)?, (value, true));
            assert_eq!(build(&builder, computed)?, (value, false));
        }
        write(first.join("a.h"), "#define B 3");
        assert_eq!(build(&builder, plain)?, (3, false));
        Ok(())
    });
}

#[test]
fn a_damaged_or_foreign_entry_costs_one_rebuild() {
    with_cache(|device, _| {
        let builder = Program::builder(device);
        build(&builder, "2")?;
        let foreign = fs::read(&entries()[0]).unwrap();
        cache::clear().unwrap();
        build(&builder, "1")?;
        let (path, sound) = (&entries()[0], fs::read(&entries()[0]).unwrap());
        let flipped = |at: usize| {
            let mut bytes = sound.clone();
            bytes[at] ^= 1;
            bytes
        };
        let name = sound.windows(3).position(|bytes| bytes == b"get").unwrap();
        let cases = [
            ("empty", Vec::new()),
            ("cut within the checksum", sound[..10].to_vec()),
            ("cut within the binary", sound[..sound.len() - 1].to_vec()),
            ("longer", [&sound[..], &[0]].concat()),
            ("a bit of the checksum", flipped(0)),
            ("a kernel's name in the header", flipped(name)),
            ("a bit of the binary", flipped(sound.len() / 2)),
            ("another program's", foreign),
        ];
        for (damage, bytes) in cases {
            fs::write(path, bytes).unwrap();
            assert_eq!(build(&builder, "1")?, (1, false), "{damage}");
            assert_eq!(build(&builder, "1")?, (1, true), "{damage}");
        }
        Ok(())
    });
}

#[test]
fn a_cache_that_cannot_be_written_or_is_off_costs_a_build_each_time() {
    with_cache(|device, folder| {
        let builder = Program::builder(device);
        let builds_twice = || {
            assert_eq!([build(&builder, "1")?, build(&builder, "1")?], [(1, false); 2]);
            Ok::<(), clarray::Error>(())
        };
        build(&builder, "1")?;
        // Permissions do not stop root, so these paths are made unusable in other ways.
        let entry = entries().remove(0);
        fs::remove_file(&entry).and_then(|()| fs::create_dir(&entry)).unwrap();
        builds_twice()?;
        assert_eq!(entries(), [entry]);

        fs::write(folder.join("file"), "").unwrap();
        cache::set_dir(folder.join("file").join("cache"));
        builds_twice()?;
        assert_eq!((counting(&twin(device), 2) + 1).eval()?.to_vec()?, [1, 2]);
        assert_eq!((cache::size(), cache::clear().ok()), (0, Some(())));

        cache::disable();
        assert_eq!(cache::dir(), None);
        builds_twice()
    });
}

#[test]
fn the_entry_used_longest_ago_makes_room_and_other_files_stay() {
    with_cache(|device, _| {
        let builder = Program::builder(device);
        for value in ["1", "2"] {
            build(&builder, value)?;
            for entry in entries() {
                let file = File::options().write(true).open(entry).unwrap();
                let time = file.metadata().unwrap().modified().unwrap().min(SystemTime::now());
                file.set_modified(time - Duration::from_secs(100)).unwrap();
            }
        }
        let notes = cache::dir().unwrap().join("notes.clarray");
        fs::write(&notes, "mine").unwrap();
        cache::set_limit(cache::size() * 5 / 4);
        assert_eq!([build(&builder, "1")?, build(&builder, "3")?], [(1, true), (3, false)]);
        assert!(cache::size() <= cache::limit());
        assert_eq!([build(&builder, "1")?, build(&builder, "2")?], [(1, true), (2, false)]);

        cache::clear().unwrap();
        cache::set_limit(100);
        assert_eq!(build(&builder, "1")?, (1, false));
        assert_eq!(entries(), [notes]);
        Ok(())
    });
}
