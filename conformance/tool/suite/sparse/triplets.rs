//! A sparse matrix on the host.

use clarray::Result;
use clarray::prelude::*;
use clarray::sparse::Csr;
use clarray_conformance::subject::test_data;
use sprs::io::read_matrix_market;
use sprs::num_kinds::Pattern;

use crate::suite::linalg::host::{Field, Matrix};

#[derive(Debug)]
pub struct Triplets {
    pub shape: [usize; 2],
    pub entries: Vec<(usize, usize, Complex64)>,
}

impl Triplets {
    /// A matrix of the SuiteSparse collection, if that is here.
    pub fn read(name: &str) -> Option<Triplets> {
        fn of<T>(matrix: sprs::TriMat<T>, value: fn(&T) -> Complex64) -> Triplets {
            let entries =
                matrix.triplet_iter().map(|(entry, (i, j))| (i, j, value(entry))).collect();
            Triplets { shape: matrix.shape().into(), entries }
        }
        let path =
            test_data("the sparse matrices of SuiteSparse", &format!("matrices/{name}.mtx"))?;
        let real = read_matrix_market(&path).map(|it| of::<f64>(it, |&x| x.into()));
        let complex =
            real.or_else(|_| read_matrix_market(&path).map(|it| of::<Complex64>(it, |&z| z)));
        Some(
            complex
                .or_else(|_| read_matrix_market(&path).map(|it| of::<Pattern>(it, |_| 1.0.into())))
                .unwrap(),
        )
    }

    pub fn upload<T: Field>(&self, device: &Device) -> Result<Csr<T>> {
        let entries = || self.entries.iter();
        let i = Array::from_slice(device, &Vec::from_iter(entries().map(|entry| entry.0 as i32)))?;
        let j = Array::from_slice(device, &Vec::from_iter(entries().map(|entry| entry.1 as u64)))?;
        Csr::from_triplets(
            self.shape,
            i,
            j,
            Array::from_slice(device, &Vec::from_iter(entries().map(|entry| T::narrow(entry.2))))?,
        )
    }

    /// The product, and the sum of the sizes of each result's terms.
    pub fn times(&self, x: &Matrix) -> [Matrix; 2] {
        let [mut product, mut sizes] = [(); 2].map(|()| Matrix::zeros([self.shape[0], x.ncols()]));
        for &(i, j, value) in &self.entries {
            product.row_mut(i).scaled_add(value, &x.row(j));
            sizes.row_mut(i).zip_mut_with(&x.row(j), |size, x| *size += (value * x).norm());
        }
        [product, sizes]
    }
}
