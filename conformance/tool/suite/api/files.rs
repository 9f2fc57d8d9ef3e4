//! NumPy's files.

use std::fs;

use clarray::npy;
use clarray::prelude::*;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::device;

use crate::suite::assert_names;

#[apply(check)]
fn a_file_loads_in_either_order_and_byte_order_and_can_be_converted() -> Verdict {
    let (folder, device) = (tempfile::tempdir()?, device());
    let path = folder.path().join("a.npy");
    let header = format!("{:<117}\n", "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }");
    let data = [1i16, -4, 2, 5, 3, 600].map(i16::to_be_bytes).concat();
    fs::write(&path, [b"\x93NUMPY\x01\0\x76\0", header.as_bytes(), &data].concat())?;
    let a = npy::load::<i16>(&device, &path)?;
    assert_eq!((a.shape(), a.to_vec()?), (&[2, 3][..], vec![1, 2, 3, -4, 5, 600]));
    assert_eq!(npy::load_as::<u8>(&device, &path)?.to_vec()?, a.cast::<u8>().to_vec()?);
    assert_names(npy::load::<f32>(&device, &path), &["a.npy", "i16", "f32", "load_as"]);

    let z = a.t().cast::<f32>().with_im(1.0);
    npy::save(&path, &z)?;
    assert_eq!(npy::load::<Complex32>(&device, &path)?.to_ndarray()?, z.to_ndarray()?);
    assert_names(npy::load_as::<f32>(&device, &path), &["complex", "f32"]);
    Ok(())
}

#[apply(check)]
fn a_save_that_fails_leaves_the_old_file_and_no_other() -> Verdict {
    let (folder, a) = (tempfile::tempdir()?, Array::from_slice(&device(), &[1, 2])?);
    let path = folder.path().join("a.npy");
    npy::save(&path, &a)?;
    assert_names(npy::save(&path, a.take(&a)?), &["index 2"]);
    assert_names(npy::save(path.join("b.npy"), &a), &["b.npy"]);
    assert_eq!(
        (npy::load::<i32>(&device(), &path)?.to_vec()?, fs::read_dir(&folder)?.count()),
        (vec![1, 2], 1)
    );
    #[cfg(unix)]
    {
        let link = folder.path().join("link.npy");
        std::os::unix::fs::symlink(&path, &link)?;
        npy::save(&link, &a * 2)?;
        assert_eq!(npy::load::<i32>(&device(), &path)?.to_vec()?, [2, 4]);
    }
    Ok(())
}
