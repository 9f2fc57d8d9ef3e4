//! Loading a file, with a plain error if it is unfit.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use clarray_array::Array;
use clarray_core::device::{Device, host_buffer};
use clarray_core::error::{Error, Result, file};
use clarray_core::shape::checked_size;
use ndarray_npy::ReadDataError;
use ndarray_npy::npy::header::{Header, ParseHeaderError, ReadHeaderError};
use num_complex::{Complex32, Complex64};

use super::stored::Stored;

/// The longest header in bytes that `numpy.load` accepts by default.
const MAX_HEADER: u32 = 10_000;

/// The array in a file whose elements are `T`.
pub fn load<T: Stored>(device: &Device, path: impl AsRef<Path>) -> Result<Array<T>> {
    Reader::open(path)?.load(device)
}

/// The array in a file of any numbers, converted on the host as `cast` would.
pub fn load_as<T: Stored>(device: &Device, path: impl AsRef<Path>) -> Result<Array<T>> {
    Reader::open(path)?.load_as(device)
}

/// A file whose header has been read, for a program that must first see its type or its shape.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    header: Header,
    reader: BufReader<File>,
}

fn header(reader: &mut BufReader<File>) -> Result<Header, String> {
    match reader.fill_buf().map_err(|error| error.to_string())? {
        [] => return Err("the file is empty".into()),
        [b'P', b'K', 3 | 5, ..] => {
            return Err("it is a zip archive such as .npz, not one .npy array".into());
        }
        [0x80, 2..=5, ..] => return Err("it is a Python pickle, not a .npy file".into()),
        // ndarray-npy allocates the header's length, unchecked.
        [0x93, b'N', b'U', b'M', b'P', b'Y', version @ 1..=3, 0, a, b, c, d, ..] => {
            let high = if *version == 1 { [0, 0] } else { [*c, *d] };
            let len = u32::from_le_bytes([*a, *b, high[0], high[1]]);
            if len > MAX_HEADER {
                return Err(format!("its header is damaged or too long, at {len} bytes"));
            }
        }
        _ => {}
    }
    Header::from_reader(reader).map_err(|error| match error {
        ReadHeaderError::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
            "the file is truncated within its header".into()
        }
        ReadHeaderError::Io(error) => error.to_string(),
        ReadHeaderError::Parse(ParseHeaderError::MagicString) => "it is not a .npy file".into(),
        // NumPy writes the names of fields in Latin-1 if it can, which the parser rejects.
        ReadHeaderError::Parse(ParseHeaderError::NonAscii) => {
            "its header is not ASCII, so it is damaged or describes structured records".into()
        }
        // The parser's own text is a diagram of several lines.
        ReadHeaderError::Parse(ParseHeaderError::DictParse(_)) => {
            "its header is damaged: it is not a Python literal".into()
        }
        ReadHeaderError::Parse(error) => format!("its header is damaged: {error}"),
    })
}

/// Evaluates `$body` with `$type` as the element type of a file, or returns the error that it has none of ours.
macro_rules! by_type {
    ($file:expr, $type:ident => $body:expr) => {
        by_type!(@each $file, $type, $body, bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, Complex32, Complex64)
    };
    (@each $file:expr, $type:ident, $body:expr, $($each:ty),*) => {
        $(if $file.holds::<$each>() {
            type $type = $each;
            $body
        } else)* {
            return Err($file.unsupported());
        }
    };
}

impl Reader {
    /// Opens a file and reads its header.
    pub fn open(path: impl AsRef<Path>) -> Result<Reader> {
        let path = path.as_ref();
        let mut reader =
            BufReader::new(File::open(path).map_err(|error| file(path, error.to_string()))?);
        Ok(Reader {
            header: header(&mut reader).map_err(|reason| file(path, reason))?,
            path: path.into(),
            reader,
        })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.header.shape
    }

    /// Whether the elements are `T`.
    pub fn holds<T: Stored>(&self) -> bool {
        self.code() == Some(T::CODE)
    }

    /// As [`load`].
    pub fn load<T: Stored>(mut self, device: &Device) -> Result<Array<T>> {
        if !self.holds::<T>() {
            let (own, wanted) =
                (by_type!(self, Own => std::any::type_name::<Own>()), std::any::type_name::<T>());
            return Err(file(
                &self.path,
                format!("its elements are {own}, not {wanted}; `load_as` converts them"),
            ));
        }
        let elements = self.elements()?;
        self.upload(device, &elements)
    }

    /// As [`load_as`].
    pub fn load_as<T: Stored>(mut self, device: &Device) -> Result<Array<T>> {
        if self.holds::<T>() {
            return self.load(device);
        } else if (self.holds::<Complex32>() || self.holds::<Complex64>()) && !T::DTYPE.is_complex()
        {
            return Err(file(
                &self.path,
                format!(
                    "its elements are complex, and {} would lose their imaginary parts",
                    T::DTYPE
                ),
            ));
        }
        let elements = by_type!(self, Own => converted::<Own, T>(&self.elements()?)?);
        self.upload(device, &elements)
    }

    fn code(&self) -> Option<&str> {
        Some(self.header.type_descriptor.as_string()?.trim_start_matches(['<', '>', '|', '=']))
    }

    fn unsupported(&self) -> Error {
        let kind = match self.code().map(str::as_bytes) {
            None => "structured records",
            Some(b"f2") => "float16",
            Some([b'f' | b'c', ..]) => "long double",
            Some([b'S' | b'U', ..]) => "strings",
            Some([b'M' | b'm', ..]) => "dates or durations",
            Some([b'O', ..]) => "pickled Python objects",
            Some(_) => "of an unsupported type",
        };
        file(
            &self.path,
            format!(
                "its elements are {kind} ({}), which no array holds",
                self.header.type_descriptor
            ),
        )
    }

    /// The elements as they lie in the file.
    fn elements<T: Stored>(&mut self) -> Result<Vec<T>> {
        let (shape, refused) = (&self.header.shape, |reason| file(&self.path, reason));
        let bytes =
            checked_size(shape, size_of::<T>()).map_err(|error| refused(error.to_string()))?;
        let truncated =
            || refused(format!("the file is truncated: shape {shape:?} needs {bytes} bytes"));

        // ndarray-npy allocates what the header promises, and aborts if it cannot.
        if self.reader.get_ref().metadata().is_ok_and(|it| it.is_file() && it.len() < bytes as u64)
        {
            return Err(truncated());
        }
        host_buffer::<u8>(bytes)?;

        // Like `numpy.load`, this ignores what follows the array.
        let data = io::Read::take(&mut self.reader, bytes as u64);
        T::read_to_end_exact_vec(data, &self.header.type_descriptor, bytes / size_of::<T>())
            .map_err(|error| match error {
                ReadDataError::MissingData => truncated(),
                error => refused(error.to_string()),
            })
    }

    fn upload<T: Stored>(&self, device: &Device, elements: &[T]) -> Result<Array<T>> {
        if !self.header.layout.is_fortran() {
            return Array::from_shape_slice(device, self.shape(), elements);
        }
        Array::from_shape_slice(
            device,
            Vec::from_iter(self.shape().iter().rev().copied()),
            elements,
        )?
        .t()
        .to_owned()
    }
}

fn converted<S: Stored, T: Stored>(elements: &[S]) -> Result<Vec<T>> {
    let mut all = host_buffer(elements.len())?;
    all.extend(elements.iter().map(|&element| T::from_value(element.to_value())));
    Ok(all)
}
