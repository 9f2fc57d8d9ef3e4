//! Reading a `.npy` file whose type is not known beforehand, with a plain error if it is unfit.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use ndarray_npy::npy::header::{Header, ParseHeaderError, ReadHeaderError};
use ndarray_npy::{ReadDataError, ReadableElement};

/// The longest header in bytes that `numpy.load` accepts by default.
const MAX_HEADER: u32 = 10_000;

/// A file whose header has been read.
pub struct Npy {
    header: Header,
    reader: BufReader<File>,
}

impl Npy {
    pub fn open(path: &Path) -> Result<Npy> {
        let mut reader = BufReader::new(File::open(path)?);
        match reader.fill_buf()? {
            [] => bail!("the file is empty"),
            [b'P', b'K', 3 | 5, ..] => {
                bail!("it is a zip archive such as .npz, not one .npy array")
            }
            [0x80, 2..=5, ..] => bail!("it is a Python pickle, not a .npy file"),
            // ndarray-npy allocates the header's length, unchecked.
            [0x93, b'N', b'U', b'M', b'P', b'Y', version @ 1..=3, 0, a, b, c, d, ..] => {
                let high = if *version == 1 { [0, 0] } else { [*c, *d] };
                let len = u32::from_le_bytes([*a, *b, high[0], high[1]]);
                ensure!(len <= MAX_HEADER, "its header is damaged or too long, at {len} bytes");
            }
            _ => {}
        }
        let header = Header::from_reader(&mut reader).map_err(|error| match error {
            ReadHeaderError::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
                anyhow!("the file is truncated within its header")
            }
            ReadHeaderError::Io(error) => error.into(),
            ReadHeaderError::Parse(ParseHeaderError::MagicString) => {
                anyhow!("it is not a .npy file")
            }
            // NumPy writes the names of fields in Latin-1 if it can, which the parser rejects.
            ReadHeaderError::Parse(ParseHeaderError::NonAscii) => {
                anyhow!("its header is not ASCII, so it is damaged or describes structured records")
            }
            // The parser's own text is a diagram of several lines.
            ReadHeaderError::Parse(ParseHeaderError::DictParse(_)) => {
                anyhow!("its header is damaged: it is not a Python literal")
            }
            ReadHeaderError::Parse(error) => anyhow!("its header is damaged: {error}"),
        })?;
        Ok(Npy { header, reader })
    }

    /// NumPy's code for the element type, less the byte order, such as `f8`.
    pub fn type_code(&self) -> Option<&str> {
        Some(self.header.type_descriptor.as_string()?.trim_start_matches(['<', '>', '|', '=']))
    }

    /// The error for an element type that has no statistics here.
    pub fn unsupported(&self) -> Error {
        let kind = match self.type_code().map(str::as_bytes) {
            None => "structured records",
            Some(b"f2") => "float16",
            Some([b'f', ..]) => "long double",
            Some([b'c', ..]) => "complex",
            Some([b'S' | b'U', ..]) => "strings",
            Some([b'M' | b'm', ..]) => "dates or durations",
            Some([b'O', ..]) => "pickled Python objects",
            Some(_) => "of an unsupported type",
        };
        let descriptor = &self.header.type_descriptor;
        anyhow!("its elements are {kind} ({descriptor}), not bool, integers, float32 or float64")
    }

    /// The elements as they lie in the file. Their order means nothing to a statistic of them all.
    pub fn read<T: ReadableElement>(mut self) -> Result<Vec<T>> {
        let shape = &self.header.shape;
        ensure!(!shape.contains(&0), "the array is empty, with shape {shape:?}");
        let bytes = shape.iter().try_fold(size_of::<T>(), |bytes, &len| bytes.checked_mul(len));
        let bytes = bytes.with_context(|| format!("shape {shape:?} is too large to exist"))?;
        let truncated = || anyhow!("the file is truncated: shape {shape:?} needs {bytes} bytes");

        // ndarray-npy allocates what the header promises, and aborts if it cannot.
        let file = self.reader.get_ref().metadata()?;
        ensure!(!file.is_file() || file.len() >= bytes as u64, truncated());
        let room = Vec::<u8>::new().try_reserve_exact(bytes);
        room.map_err(|_| anyhow!("shape {shape:?} needs {bytes} bytes, more than fit in memory"))?;

        // Like `numpy.load`, this ignores what follows the array.
        let data = io::Read::take(&mut self.reader, bytes as u64);
        let read =
            T::read_to_end_exact_vec(data, &self.header.type_descriptor, bytes / size_of::<T>());
        read.map_err(|error| match error {
            ReadDataError::MissingData => truncated(),
            error => anyhow!("{error}"),
        })
    }
}
