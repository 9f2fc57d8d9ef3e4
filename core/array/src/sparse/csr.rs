//! A matrix in compressed rows.

use std::fmt;
use std::sync::Arc;

use clarray_core::device::Device;
use clarray_core::engine::{Graph, Node};
use clarray_core::error::{Result, shape_mismatch};
use clarray_core::ir::BinaryOp;
use clarray_core::lower::Func;

use super::build;
use super::pattern::Pattern;
use super::product::product;
use crate::axes::IntoShape;
use crate::expr::ArrayLike;
use crate::number::{Integer, Number};
use crate::tensor::Tensor;
use crate::types::{Array, Expr};

/// A sparse matrix in compressed rows, on a device. Clones cost O(1).
///
/// Its rows, its columns and its entries are each fewer than 2^31. Making one runs on the device, and waits for it.
#[doc(alias = "csr_matrix", alias = "csr_array", alias = "CsMat")]
#[derive(Clone)]
pub struct Csr<T> {
    pattern: Arc<Pattern>,
    values: Array<T>,
}

impl<T: Number> Csr<T> {
    fn new((pattern, values): (Pattern, Array<T>)) -> Csr<T> {
        Csr { pattern: Arc::new(pattern), values }
    }

    /// The matrix that has each of `values` in row `i` and column `j`. They may come in any order, and those at one
    /// place are summed.
    #[doc(alias = "coo_matrix", alias = "from_coo")]
    #[track_caller]
    pub fn from_triplets(
        shape: impl IntoShape,
        i: impl ArrayLike<Elem: Integer>,
        j: impl ArrayLike<Elem: Integer>,
        values: impl ArrayLike<Elem = T>,
    ) -> Result<Csr<T>> {
        let shape = build::sides("from_triplets", &shape.dims())?;
        build::check_lists(
            "from_triplets",
            "the rows, columns and values",
            &[i.graph(), j.graph(), values.graph()],
        )?;
        build::merged(shape, build::positions(shape, i.graph(), j.graph())?, values.into_expr())
            .map(Csr::new)
    }

    /// The matrix whose row `r` has the entries from `pointers[r]` up to `pointers[r + 1]`. These are `indptr`,
    /// `indices` and `data` of SciPy and `sprs`. The columns of a row may come in any order, and more than once.
    #[track_caller]
    pub fn from_parts(
        shape: impl IntoShape,
        pointers: impl ArrayLike<Elem: Integer>,
        columns: impl ArrayLike<Elem: Integer>,
        values: impl ArrayLike<Elem = T>,
    ) -> Result<Csr<T>> {
        let shape = build::sides("from_parts", &shape.dims())?;
        build::check_lists(
            "from_parts",
            "the columns and values",
            &[columns.graph(), values.graph()],
        )?;
        columns.graph().check_beside("from_parts", pointers.graph())?;
        Ok(Csr::new((
            build::from_parts(shape, pointers.graph(), columns.graph())?,
            values.into_expr().eval()?,
        )))
    }

    /// The elements of a matrix that are not zero.
    pub fn from_dense(dense: impl ArrayLike<Elem = T>) -> Result<Csr<T>> {
        let dense = dense.into_expr();
        let shape = build::sides("from_dense", dense.shape()?)?;
        let is_entry = Expr::<bool>::apply(
            Func::Binary(BinaryOp::NotEqual),
            [dense.graph.clone(), Node::scalar(T::default())],
        );
        let positions = is_entry.flatten()?.nonzero()?;
        build::check_lists("from_dense", "the entries", &[&positions.graph])?;
        Ok(Csr::new((build::from_positions(shape, &positions)?, dense.take(&positions)?.eval()?)))
    }

    /// The matrix with its zeros.
    #[doc(alias = "toarray")]
    pub fn to_dense(&self) -> Result<Array<T>> {
        let mut dense = Array::zeros(self.device(), self.shape())?;
        dense.scatter_add(
            self.pattern.rows()? * self.shape()[1] as u64 + self.columns(),
            &self.values,
        )?;
        Ok(dense)
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape
    }

    /// The number of entries.
    pub fn nnz(&self) -> usize {
        self.values.len()
    }

    /// The device that holds the matrix.
    pub fn device(&self) -> &Device {
        self.values.device()
    }

    /// The first entry of each row, and then the number of entries.
    #[doc(alias = "indptr")]
    pub fn pointers(&self) -> &Array<u32> {
        &self.pattern.pointers
    }

    /// The column of each entry.
    #[doc(alias = "indices")]
    pub fn columns(&self) -> &Array<u32> {
        &self.pattern.columns
    }

    /// The value of each entry.
    #[doc(alias = "data")]
    pub fn values(&self) -> &Array<T> {
        &self.values
    }

    /// The matrix that has other values at the same places. It does not wait.
    #[track_caller]
    pub fn with_values<U: Number>(&self, values: impl ArrayLike<Elem = U>) -> Result<Csr<U>> {
        self.check_vector("with_values", values.graph(), self.nnz())?;
        Ok(Csr { pattern: self.pattern.clone(), values: values.into_expr().eval()? })
    }

    /// The transpose, in memory of its own. It sorts the entries, so keep it.
    pub fn transpose(&self) -> Result<Csr<T>> {
        let [rows, columns] = self.shape();
        let positions = self.columns().cast::<u64>() * rows as u64 + self.pattern.rows()?;
        build::merged([columns, rows], positions, (&self.values).into()).map(Csr::new)
    }

    /// The main diagonal, with its zeros.
    pub fn diagonal(&self) -> Result<Array<T>> {
        let is_on_it = self.pattern.rows()?.equal(self.columns());
        let mut diagonal = Array::zeros(self.device(), self.shape()[0].min(self.shape()[1]))?;
        diagonal
            .scatter_add(self.columns().compress(&is_on_it)?, self.values.compress(&is_on_it)?)?;
        Ok(diagonal)
    }

    /// The matrix times a number.
    pub fn scaled(&self, factor: T) -> Result<Csr<T>> {
        self.times(Node::scalar(factor))
    }

    /// The matrix with each row multiplied by its factor.
    #[track_caller]
    pub fn scaled_rows(&self, factors: impl ArrayLike<Elem = T>) -> Result<Csr<T>> {
        self.check_vector("scaled_rows", factors.graph(), self.shape()[0])?;
        self.times(factors.into_expr().take(self.pattern.rows()?)?.graph)
    }

    /// The matrix with each column multiplied by its factor.
    #[track_caller]
    pub fn scaled_columns(&self, factors: impl ArrayLike<Elem = T>) -> Result<Csr<T>> {
        self.check_vector("scaled_columns", factors.graph(), self.shape()[1])?;
        self.times(factors.into_expr().take(self.columns())?.graph)
    }

    /// The product with a vector, or with a dense matrix.
    ///
    /// A row is summed in the order of its entries, in pieces of 32, and then so are the sums of the pieces.
    #[doc(alias = "dot", alias = "spmv", alias = "spmm")]
    #[track_caller]
    pub fn matmul(&self, x: impl ArrayLike<Elem = T>) -> Result<Array<T>> {
        let (x, [_, columns]) = (Tensor(x.into_graph()), self.shape());
        self.values.graph.check_beside("matmul", &x.0)?;
        let times = |x: &Tensor| product(&self.pattern, &self.values.graph, &x.0).map(Tensor);
        match *x.shape() {
            [len] if len == columns => times(&x.with_axis(1))?.without_axis(1).into_array(),
            [len, _] if len == columns => times(&x)?.into_array(),
            _ => Err(shape_mismatch("matmul", &self.shape(), x.shape())),
        }
    }

    fn times(&self, factors: Graph) -> Result<Csr<T>> {
        self.with_values(Expr::<T>::binary(BinaryOp::Mul, self.values.graph.clone(), factors))
    }

    #[track_caller]
    fn check_vector(&self, operation: &'static str, vector: &Node, len: usize) -> Result<()> {
        self.values.graph.check_beside(operation, vector)?;
        if vector.shape() == [len] {
            Ok(())
        } else {
            Err(shape_mismatch(operation, &[len], vector.shape()))
        }
    }
}

impl<T: Number> fmt::Debug for Csr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Csr<{}>, shape={:?}, {} entries, on {}",
            T::DTYPE,
            self.shape(),
            self.nnz(),
            self.device()
        )
    }
}
