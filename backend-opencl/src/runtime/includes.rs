//! Finds the files that a source may include, so that a change to one changes the cache's key.
//!
//! It runs no preprocessor. It takes every directive, active or not, and every folder in which
//! the name is found, which can only be more than the compiler reads.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::digest::{Digest, Fields};

/// A digest for each place where an included file is looked for, or `None` if they cannot all be
/// known, as when a macro names one.
pub fn digests(source: &str, folders: &[PathBuf]) -> Option<Vec<Digest>> {
    let mut digests = Vec::new();
    let mut add = |_: &str, bytes: &Option<Vec<u8>>| {
        digests.push(Fields::default().list(bytes, Fields::bytes).digest());
    };
    search(source, folders, &mut add).map(|()| digests)
}

/// Whether a file of this name may be included.
pub fn may_name(file: &str, source: &str, folders: &[PathBuf]) -> bool {
    let mut is_named = false;
    search(source, folders, &mut |name, _| is_named |= name == file).is_none() || is_named
}

/// Gives `visit` each name that is included, with what each place holds where it is looked for.
fn search(
    source: &str,
    folders: &[PathBuf],
    visit: &mut dyn FnMut(&str, &Option<Vec<u8>>),
) -> Option<()> {
    let mut seen = HashSet::new();
    let mut pending = vec![(source.to_owned(), None::<PathBuf>)];
    while let Some((text, beside)) = pending.pop() {
        for name in names(&text)? {
            // Some drivers also look in the working folder.
            let places = beside.iter().chain(folders).map(PathBuf::as_path).chain([Path::new(".")]);
            for path in places.map(|folder| folder.join(&name)) {
                let bytes = if path.is_file() { Some(fs::read(&path).ok()?) } else { None };
                visit(&name, &bytes);
                let (Some(bytes), Some(folder)) = (bytes, path.parent()) else { continue };
                if seen.insert((folder.canonicalize().ok()?, path.file_name()?.to_owned())) {
                    pending.push((String::from_utf8_lossy(&bytes).into(), Some(folder.into())));
                }
            }
        }
    }
    Some(())
}

/// The names in the `#include` lines of a text.
fn names(text: &str) -> Option<Vec<String>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", "");
    if text.contains("__has_include") {
        return None;
    }
    let mut names = Vec::new();
    for line in text.lines() {
        for (at, word) in line.match_indices("include") {
            let before = line[..at].trim_end();
            // A comment may stand between the `#` and the word.
            if before.ends_with('#') || before.ends_with("*/") {
                let rest = line[at + word.len()..].trim_start();
                let (name, _) = rest.strip_prefix(['"', '<'])?.split_once(['"', '>'])?;
                names.push(name.into());
            }
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::names;

    #[test]
    fn a_directive_is_found_however_it_is_spelled() {
        let text = "\u{feff}#include \"a.h\"\r\n  #  include<b c.h> // included\r#inc\\\nlude \"d\"\n\
                    /* */ # /* */ include \"e\"\nint include;";
        assert_eq!(names(text).unwrap(), ["a.h", "b c.h", "d", "e"]);
    }

    #[test]
    fn a_name_that_only_the_preprocessor_knows_is_not_guessed() {
        for text in ["#include NAME", "#include_next <a.h>", "#if __has_include(\"a.h\")"] {
            assert_eq!(names(text), None, "{text}");
        }
    }
}
