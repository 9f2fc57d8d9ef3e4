//! Writing `.npy` files, sound or not, without the library that the example reads them with.

use std::fs;

use tempfile::{NamedTempFile, TempPath};

/// A temporary file that holds `bytes`.
pub fn file(bytes: &[u8]) -> TempPath {
    let path = NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, bytes).unwrap();
    path
}

/// The bytes of a file of any format version, with any text for its header.
pub fn encode(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let length = (header.len() as u32 + 1).to_le_bytes();
    let length = &length[..if version == 1 { 2 } else { 4 }];
    [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), b"\n", data].concat()
}

/// A header, from the Python literals of its three values.
pub fn header(descr: &str, fortran_order: &str, shape: &str) -> String {
    format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}")
}

/// A file of version 1 in C order.
pub fn npy(descr: &str, shape: &str, data: &[u8]) -> TempPath {
    file(&encode(1, &header(&format!("'{descr}'"), "False", shape), data))
}

/// A file that holds a row of elements, given as their bytes.
pub fn row<const N: usize>(descr: &str, elements: &[[u8; N]]) -> TempPath {
    npy(descr, &format!("({},)", elements.len()), elements.as_flattened())
}
