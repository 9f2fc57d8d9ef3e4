//! Turns a user's source, macros, folders and options into what every driver takes alike.
//!
//! Drivers split their one string of options in different ways: PoCL 3.1 finds no folder with a
//! space in its name, quoted or not. So only plain words go there. Any other macro goes in front
//! of the source, and any other folder is reached through a link.

use std::hash::{BuildHasher, RandomState};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use clarray_core::error::{Error, Result, invalid};
use tempfile::TempDir;

use super::digest::{Digest, Fields, hex};
use super::includes;
use crate::quirks::Driver;

/// What the source is called after a `#line`, which not every compiler's log heeds.
const RENUMBERED: &str = "clarray-source";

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
            let mut words = words(text)?.into_iter();
            while let Some(word) = words.next() {
                let Some((flag @ ("-D" | "-I"), joined)) = word.split_at_checked(2) else {
                    let is_odd = |c: char| !c.is_ascii_graphic() || "\"'\\".contains(c);
                    if word.contains(is_odd) || driver.crashes_on_option(&word) {
                        return Err(refuse(format!("{word:?} is not a build option")));
                    }
                    sorted.options.push(word);
                    continue;
                };
                let value = if joined.is_empty() { words.next() } else { Some(joined.into()) };
                let value = value.ok_or_else(|| refuse(format!("nothing follows {flag}")))?;
                if flag == "-I" {
                    sorted.folders.push(value.into());
                } else {
                    let (name, value) = value.split_once('=').unwrap_or((&value, "1"));
                    sorted.macros.push((name.into(), value.into()));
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
            check_macro(name, value)?;
            if is_plain(name, "") && is_plain(value, ".") {
                options.push(format!("-D{name}={value}"));
            } else {
                text += &format!("#define {name} {value}\n");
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

/// Splits options at white space outside double quotes. `\"` is a quote that stays. Any other
/// backslash stays too, unlike in a shell, since it may be part of a path.
fn words(text: &str) -> Result<Vec<String>> {
    let (mut words, mut is_quoted) = (vec![String::new()], false);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let word = words.last_mut().expect("there is always one");
        match character {
            '\\' if characters.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => is_quoted = !is_quoted,
            space if space.is_whitespace() && !is_quoted => words.push(String::new()),
            other => word.push(other),
        }
    }
    words.retain(|word| !word.is_empty());
    if is_quoted { Err(refuse(format!("a quote is left open in {text:?}"))) } else { Ok(words) }
}

fn is_plain(word: &str, also: &str) -> bool {
    !word.is_empty()
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || also.contains(c))
}

fn check_macro(name: &str, value: &str) -> Result<()> {
    let with_parameters = name.strip_suffix(')').and_then(|name| name.split_once('('));
    let (stem, parameters) = with_parameters.unwrap_or((name, ""));
    let is_name = is_plain(stem, "") && !stem.starts_with(|c: char| c.is_ascii_digit());
    if !is_name || !(parameters.is_empty() || is_plain(parameters, ",. ")) {
        return Err(refuse(format!("{name:?} is not the name of a macro")));
    }
    if value.contains(['\n', '\r', '\0']) || value.trim_end().ends_with('\\') {
        return Err(refuse(format!("the value of {name} must be one line, and is {value:?}")));
    }
    Ok(())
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
