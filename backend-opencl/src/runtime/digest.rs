//! Values as bytes, in an encoding that keeps their parts apart, for hashes and for the cache.

use sha2::{Digest as _, Sha256};

/// A SHA-256 hash.
pub type Digest = [u8; 32];

/// Bytes as lower-case hexadecimal digits.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Some values in a row. A number is in LEB128, and bytes and lists follow their length. A device's
/// fingerprint, which users may keep, depends on that.
#[derive(Default)]
pub(super) struct Fields(pub Vec<u8>);

impl Fields {
    pub fn number(mut self, number: u64) -> Fields {
        leb128::write::unsigned(&mut self.0, number).expect("a vector takes any write");
        self
    }

    pub fn bytes(self, bytes: impl AsRef<[u8]>) -> Fields {
        let Fields(mut all) = self.number(bytes.as_ref().len() as u64);
        all.extend(bytes.as_ref());
        Fields(all)
    }

    pub fn digest_of(mut self, digest: Digest) -> Fields {
        self.0.extend(digest);
        self
    }

    pub fn list<T>(
        self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        add: impl Fn(Fields, T) -> Fields,
    ) -> Fields {
        let items = items.into_iter();
        let start = self.number(items.len() as u64);
        items.fold(start, add)
    }

    pub fn digest(self) -> Digest {
        Sha256::digest(self.0).into()
    }
}

/// What is left to read of some [`Fields`].
pub(super) struct Reader<'a>(pub &'a [u8]);

impl Reader<'_> {
    pub fn number(&mut self) -> Option<u64> {
        leb128::read::unsigned(&mut self.0).ok()
    }

    pub fn text(&mut self) -> Option<String> {
        let len = self.number()?.try_into().ok()?;
        String::from_utf8(self.0.split_off(..len)?.into()).ok()
    }

    pub fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }
}
