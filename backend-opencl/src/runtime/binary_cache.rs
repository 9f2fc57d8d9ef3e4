//! Keeps the binaries of programs on disk, one file for each.
//!
//! An entry is a checksum, a description and the binary. It appears by a rename and never changes,
//! so processes share the folder without locks. Every failure here is a miss.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::SystemTime;

use clarray_core::device::lock;
use clarray_core::order;
use etcetera::BaseStrategy;

use super::digest::{Digest, Fields, Reader, hex};
use crate::driver::{Parameter, Signature};

/// Changes with the layout or the meaning of an entry.
pub(super) const FORMAT: u64 = 2;

const ENTRY: &str = ".clarray";
const PARTIAL: &str = ".clarray-partial";

/// Where the cache is, and how large it may grow.
#[derive(Clone)]
pub struct Settings {
    /// `None` turns the cache off.
    pub folder: Option<PathBuf>,
    /// In bytes.
    pub limit: u64,
}

/// The settings of this process, which start from its environment.
pub static SETTINGS: LazyLock<Mutex<Settings>> = LazyLock::new(|| {
    let folder = match std::env::var_os("CLARRAY_CACHE_DIR").filter(|text| !text.is_empty()) {
        Some(text) if text.eq_ignore_ascii_case("off") => None,
        Some(text) => std::path::absolute(text).ok(),
        None => etcetera::base_strategy::choose_native_strategy()
            .ok()
            .map(|platform| platform.cache_dir().join("clarray")),
    };
    let mebibytes = std::env::var("CLARRAY_CACHE_MIB").ok();
    let mebibytes: u64 = mebibytes.and_then(|text| text.trim().parse().ok()).unwrap_or(256);
    Mutex::new(Settings { folder, limit: mebibytes.saturating_mul(1 << 20) })
});

/// A program's binary, with what that would not tell.
pub(super) struct Entry {
    pub log: String,
    pub kernels: Vec<Signature>,
    pub binary: Vec<u8>,
}

impl Entry {
    fn into_bytes(self) -> Vec<u8> {
        let parameter = |fields: Fields, one: Parameter| {
            let fields = fields.bytes(one.name).bytes(one.type_name);
            fields.number(one.space.into()).number(one.access.into()).number(one.qualifiers)
        };
        let kernel = |fields: Fields, one: Signature| {
            fields.bytes(one.name).list(one.parameters, |fields, all| fields.list(all, parameter))
        };
        [Fields::default().bytes(self.log).list(self.kernels, kernel).0, self.binary].concat()
    }

    fn read(mut from: Reader<'_>) -> Option<Entry> {
        let parameter = |from: &mut Reader<'_>| {
            let (name, type_name) = (from.text()?, from.text()?);
            let (space, access) = (from.number()? as u32, from.number()? as u32);
            Some(Parameter { name, type_name, space, access, qualifiers: from.number()? })
        };
        let kernel = |from: &mut Reader<'_>| {
            let name = from.text()?;
            Some(Signature { name, parameters: from.list(|from| from.list(parameter))?.pop() })
        };
        Some(Entry { log: from.text()?, kernels: from.list(kernel)?, binary: from.0.into() })
    }
}

/// The place of one program in the cache.
pub(super) struct Slot {
    folder: PathBuf,
    limit: u64,
    key: Digest,
}

impl Slot {
    /// `None` if the cache is off.
    pub fn new(key: impl FnOnce() -> Digest) -> Option<Slot> {
        let Settings { folder, limit } = lock(&SETTINGS).clone();
        Some(Slot { folder: folder.filter(|_| limit > 0)?, limit, key: key() })
    }

    fn path(&self) -> PathBuf {
        self.folder.join(hex(&self.key) + ENTRY)
    }

    /// It covers the key, so a sound entry of another program fails too.
    fn checksum(&self, contents: &[u8]) -> Digest {
        Fields::default().digest_of(self.key).bytes(contents).digest()
    }

    /// The entry, if it is exactly what was stored.
    pub fn load(&self) -> Option<Entry> {
        let path = self.path();
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= self.limit)?;
        let bytes = fs::read(&path).ok()?;
        let (checksum, contents) = bytes.split_first_chunk()?;
        if *checksum != self.checksum(contents) {
            return None;
        }
        // The time of an entry is that of its last use.
        let file = File::options().write(true).open(&path);
        let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
        Entry::read(Reader(contents))
    }

    /// Stores what `entry` gives. That can be slow, so it is not asked if nothing can be written.
    pub fn store(&self, entry: impl FnOnce() -> Option<Entry>) -> Option<()> {
        let mut folder = DirBuilder::new();
        // Entries are code that will be run.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder).ok()?;
        let mut file = tempfile::Builder::new().suffix(PARTIAL).tempfile_in(&self.folder).ok()?;

        let contents = entry()?.into_bytes();
        let room = self.limit.checked_sub((size_of::<Digest>() + contents.len()) as u64)?;
        let _ = shrink(&self.folder, room);
        file.write_all(&self.checksum(&contents)).and_then(|()| file.write_all(&contents)).ok()?;
        file.persist(self.path()).ok().map(drop)
    }
}

/// The cache's own files in a folder, each with its last use and its size. Those that a dead
/// process left unfinished are among them.
fn files(folder: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let describe = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let is_key = |stem: &str| stem.len() == 64 && stem.bytes().all(|b| b.is_ascii_hexdigit());
        let is_ours = name.strip_suffix(ENTRY).is_some_and(is_key) || name.ends_with(PARTIAL);
        let file = entry.metadata().ok().filter(|file| is_ours && file.is_file())?;
        Some((file.modified().ok()?, file.len(), entry.path()))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect()
}

/// The bytes that the cache takes in a folder.
pub fn size(folder: &Path) -> u64 {
    files(folder).iter().map(|&(_, bytes, _)| bytes).sum()
}

/// Removes the entries that were used longest ago until at most `limit` bytes are left.
pub fn shrink(folder: &Path, limit: u64) -> io::Result<()> {
    let mut files = files(folder);
    order::sort_by(&mut files, Ord::cmp);
    let mut total: u64 = files.iter().map(|&(_, bytes, _)| bytes).sum();
    let mut outcome = Ok(());
    for (_, bytes, path) in files {
        if total <= limit && limit > 0 {
            break;
        }
        match fs::remove_file(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => outcome = Err(error),
            _ => total -= bytes,
        }
    }
    outcome
}
