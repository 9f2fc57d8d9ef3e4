//! Turns a user's source, macros, folders and options into what every driver takes alike.
//!
//! Drivers split their one string of options in different ways: PoCL 3.1 finds no folder with a
//! space in its name, quoted or not. So only plain words go there. Any other macro goes in front
//! of the source, and any other folder is reached through a link.

use std::hash::{BuildHasher, RandomState};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use clarray_core::error::{Error, Result, invalid};
use clarray_core::options::{self, BuildOption, is_plain};
use tempfile::TempDir;

use super::digest::{Digest, Fields, hex};
use super::includes;
use crate::quirks::Driver;

/// What the source is called after a `#line`, which not every compiler's log heeds.
const RENUMBERED: &str = "clarray-source";

/// The name and the text of the header that PyOpenCL's users include for complex numbers.
const COMPLEX_HEADER: (&str, &str) = ("pyopencl-complex.h", include_str!("complex.h"));

fn refuse(reason: String) -> Error {
    invalid("building a program", reason)
}

/// OpenCL C, and what to call it in a log.
pub struct Source {
    name: String,
    pub text: String,
    folder: Option<PathBuf>,
}

impl Source {
    pub fn of_text(text: &str) -> Source {
        let text = text.trim_start_matches('\u{feff}').into();
        Source { name: "<source>".into(), text, folder: None }
    }

    pub fn of_file(path: &Path) -> Result<Source> {
        let bytes = fs::read(path).map_err(|e| refuse(format!("cannot read {path:?}: {e}")))?;
        let wide = |units: &[u8], unit: fn([u8; 2]) -> u16| {
            String::from_utf16_lossy(&Vec::from_iter(units.as_chunks().0.iter().copied().map(unit)))
        };
        let text = match &bytes[..] {
            [0xff, 0xfe, units @ ..] => wide(units, u16::from_le_bytes),
            [0xfe, 0xff, units @ ..] => wide(units, u16::from_be_bytes),
            bytes => String::from_utf8_lossy(bytes).into(),
        };
        let folder = Path::new(".").join(path).parent().map(PathBuf::from);
        Ok(Source { name: path.display().to_string(), folder, ..Source::of_text(&text) })
    }
}

/// How to build, as the user gave it.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    pub options: Vec<String>,
    pub macros: Vec<(String, String)>,
    pub folders: Vec<PathBuf>,
    /// The name and the text of each header that is not a file.
    pub headers: Vec<(String, String)>,
}

/// A source and options that are ready for the driver.
pub struct Prepared<'a> {
    source: &'a Source,
    pub text: String,
    pub options: String,
    /// Stands for everything that the build depends on, if all of that is known.
    pub key: Option<Digest>,
    folders: Vec<PathBuf>,
    included: Option<Vec<Digest>>,
    /// The lines in front of the user's first.
    prelude: usize,
    /// Each temporary path that the driver is given, and what the user knows it as.
    aliases: Vec<(String, String)>,
    temporary: Vec<TempDir>,
}

impl Recipe {
    /// The same recipe, with one word in each option and none of them a `-D` or an `-I`.
    pub(super) fn sorted(&self, driver: Driver) -> Result<Recipe> {
        let mut sorted = Recipe { options: Vec::new(), ..self.clone() };
        for text in &self.options {
            for option in options::parse(text).map_err(refuse)? {
                let is_odd = |c: char| !c.is_ascii_graphic() || "\"'\\".contains(c);
                match option {
                    BuildOption::Define(name, value) => sorted.macros.push((name, value)),
                    BuildOption::Folder(folder) => sorted.folders.push(folder.into()),
                    BuildOption::Flag(word)
                        if word.contains(is_odd) || driver.crashes_on_option(&word) =>
                    {
                        return Err(refuse(format!("{word:?} is not a build option")));
                    }
                    BuildOption::Flag(word) => sorted.options.push(word),
                }
            }
        }
        Ok(sorted)
    }

    pub fn prepare<'a>(&self, source: &'a Source, driver: Driver) -> Result<Prepared<'a>> {
        let Recipe { mut options, macros, folders, headers } = self.sorted(driver)?;
        if let Some(at) = source.text.find('\0') {
            let line = source.text[..at].matches('\n').count() + 1;
            return Err(refuse(format!("{} is not text: line {line} holds a NUL", source.name)));
        }
        options.push("-cl-kernel-arg-info".into());
        let mut text = String::new();
        for (name, value) in &macros {
            let line = options::definition(name, value).map_err(refuse)?;
            if is_plain(name, "") && is_plain(value, ".") {
                options.push(format!("-D{name}={value}"));
            } else {
                text += &line;
            }
        }
        if !text.is_empty() {
            text += &format!("#line 1 \"{RENUMBERED}\"\n");
        }
        let mut prepared = Prepared {
            source,
            prelude: text.lines().count(),
            text: text + &source.text + "\n",
            options: options.join(" "),
            key: None,
            folders: Vec::new(),
            included: None,
            aliases: Vec::new(),
            temporary: Vec::new(),
        };
        prepared.add_headers(&headers)?;
        for folder in source.folder.iter().chain(&folders) {
            let added = prepared.add_folder(folder);
            added.map_err(|e| refuse(format!("cannot use the include folder {folder:?}: {e}")))?;
        }
        // It comes last, so that a user's own copy is found first.
        if includes::may_name(COMPLEX_HEADER.0, &source.text, &prepared.folders) {
            prepared.add_headers(&[(COMPLEX_HEADER.0.into(), COMPLEX_HEADER.1.into())])?;
        }
        prepared.included = includes::digests(&source.text, &prepared.folders);
        // rusticl (Mesa 22.3) has a cache of its own that misses a change to an included file.
        if let Some(included) = &prepared.included {
            let key = Fields::default().bytes(&source.name).bytes(&prepared.text);
            let key = key.list(&options, Fields::bytes).list(included, Fields::bytes).digest();
            prepared.key = Some(key);
            if !included.is_empty() {
                prepared.options += &format!(" -DCLARRAY_BUILD_{}", hex(&key[..8]));
            }
        } else {
            prepared.options += &format!(" -DCLARRAY_BUILD_{}", RandomState::new().hash_one(()));
        }
        Ok(prepared)
    }
}

impl Prepared<'_> {
    fn temporary_folder(&mut self) -> io::Result<PathBuf> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().into();
        self.temporary.push(folder);
        Ok(path)
    }

    fn add_headers(&mut self, headers: &[(String, String)]) -> Result<()> {
        let is_inside =
            |name| Path::new(name).components().all(|c| matches!(c, Component::Normal(_)));
        if let Some((name, _)) =
            headers.iter().find(|(name, _)| name.is_empty() || !is_inside(name))
        {
            return Err(refuse(format!(
                "a header's name is a relative path without `..`, not {name:?}"
            )));
        }
        let mut write = || {
            let folder = self.temporary_folder()?;
            for (name, text) in headers {
                let path = folder.join(name);
                fs::create_dir_all(path.parent().expect("it lies in the folder"))?;
                fs::write(path, text)?;
            }
            self.aliases.push((folder.join("").display().to_string(), String::new()));
            self.add_folder(&folder)
        };
        let written = if headers.is_empty() { Ok(()) } else { write() };
        written.map_err(|e| refuse(format!("cannot write the headers to a temporary folder: {e}")))
    }

    fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        let folder = std::path::absolute(folder)?;
        let plain = |path: &Path| path.to_str().filter(|p| is_plain(p, "/.-+")).map(String::from);
        #[cfg_attr(not(unix), expect(unused_mut, reason = "only Unix tries a link"))]
        let mut given = plain(&folder);
        #[cfg(unix)]
        if given.is_none()
            && let Ok(link) = self.temporary_folder().map(|folder| folder.join("include"))
        {
            std::os::unix::fs::symlink(&folder, &link)?;
            self.aliases.insert(0, (link.display().to_string(), folder.display().to_string()));
            given = plain(&link);
        }
        let quoted =
            || folder.to_str().filter(|p| !p.contains(['"', '\0'])).map(|p| format!("\"{p}\""));
        let given = given.or_else(quoted).ok_or(io::ErrorKind::InvalidFilename)?;
        self.options += &format!(" -I {given}");
        self.folders.push(folder);
        Ok(())
    }

    /// Whether the included files are still what the key stands for.
    pub fn is_current(&self) -> bool {
        includes::digests(&self.source.text, &self.folders) == self.included
    }

    /// A build log, with the user's own names and line numbers.
    pub fn translate(&self, log: &str, driver: Driver) -> String {
        let place = |word: &str| {
            let (file, rest) = word.split_once(':')?;
            let (line, rest) = rest.split_once(':')?;
            let shift = match file {
                RENUMBERED => 0,
                _ if driver.calls_the_source(file) => self.prelude,
                _ => return None,
            };
            Some(match line.parse::<usize>().ok()?.saturating_sub(shift) {
                0 => format!("<macros>:{line}:{rest}"),
                line => format!("{}:{line}:{rest}", self.source.name),
            })
        };
        let words = log.split_inclusive(char::is_whitespace);
        let log: String = words.map(|word| place(word).unwrap_or_else(|| word.into())).collect();
        self.aliases.iter().fold(log, |log, (given, known)| log.replace(given, known))
    }
}
