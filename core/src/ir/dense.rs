//! The steps of factorisations that are not products.

/// A step that works in place on a few matrices. [`crate::dense`] has the algorithms.
///
/// Each matrix is a stream, whose position is that of its first element. The uniforms are `u64`: the
/// rows and the columns of the first output, then the two strides of each stream, and then a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dense {
    /// The algorithm.
    pub step: DenseStep,
    /// How a device with work-groups should run it.
    pub sharing: Sharing,
    /// Whether a position within a matrix may reach 2^30.
    pub is_wide: bool,
}

/// The algorithms. A row's number is kept in an element's real part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DenseStep {
    /// LU with partial pivoting of a matrix that is not wide. The other outputs are a column of the
    /// pivots, and a column whose rows are exchanged too.
    Lu,
    /// The same of an input, which saves copying a small matrix first. The last output starts as the rows' numbers.
    LuOf,
    /// Exchanges the first rows of a column, as many as the count, with those that an input of pivots names.
    Exchange,
    /// Divides a column by the lower triangle of an input.
    Substitute {
        /// Whether the diagonal is taken to be ones.
        is_unit: bool,
        /// Whether the triangle is conjugated.
        is_conjugate: bool,
    },
    /// Solves for a column in one go. The inputs are the packed factors of LU, the column of their rows'
    /// numbers, and the right-hand side.
    Solve,
    /// The Cholesky factor of a lower triangle.
    Cholesky,
    /// QR by reflections, in LAPACK's packed form, of a matrix that is not wide. The other outputs are a
    /// column of their scales, and working memory.
    Householder,
    /// Sweeps of Jacobi rotations over a Hermitian matrix of even size, as many as the count. Each
    /// reverses the order. The other outputs are a matrix whose rows are rotated too, and notes.
    Jacobi,
    /// Reflects one column of a Hermitian matrix on its way to a tridiagonal one. The outputs are the changes that
    /// it still lacks, as many as the count, then the matrix, the reflection's scale, and working memory.
    Tridiagonal,
    /// A step for one eigenvalue of a real tridiagonal matrix, whose side is the count, from those of its halves.
    Secular(Secular),
}

/// The steps that join two eigensystems, in order. Each eigenvalue has a row of notes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Secular {
    /// Starts a row, from the halves' values, the ends of their vectors, and the element between them.
    Pole,
    /// Takes up to so many steps towards a value. The input is all the rows, as for the next.
    Root(u8),
    /// Finishes a row.
    Part,
    /// Writes a column, from all the rows and its own.
    Vector,
}

/// Who works on one matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// A work-group of up to so many work-items.
    Group(u16),
    /// For LU, a work-group that has a few columns of up to so many rows in its registers.
    Panel(u16),
    /// One work-item.
    Alone,
    /// One work-item, with the outputs in its registers. The first has these rows and columns.
    InRegisters([u8; 2]),
}

impl DenseStep {
    /// An identifier.
    pub fn name(self) -> &'static str {
        match self {
            DenseStep::Lu | DenseStep::LuOf => "lu",
            DenseStep::Exchange => "exchange_rows",
            DenseStep::Substitute { .. } => "substitute",
            DenseStep::Solve => "solve",
            DenseStep::Cholesky => "cholesky",
            DenseStep::Householder => "householder",
            DenseStep::Tridiagonal => "tridiagonal",
            DenseStep::Secular(Secular::Pole) => "secular_pole",
            DenseStep::Secular(Secular::Root(_)) => "secular_root",
            DenseStep::Secular(Secular::Part) => "secular_part",
            DenseStep::Secular(Secular::Vector) => "secular_vector",
            DenseStep::Jacobi => "jacobi",
        }
    }

    /// The number of its inputs, and of its outputs.
    pub fn operands(self) -> [usize; 2] {
        match self {
            DenseStep::Exchange | DenseStep::Substitute { .. } => [1, 1],
            DenseStep::LuOf => [1, 3],
            DenseStep::Solve | DenseStep::Secular(Secular::Pole) => [3, 1],
            DenseStep::Secular(Secular::Vector) => [2, 1],
            DenseStep::Secular(_) => [1, 1],
            DenseStep::Tridiagonal => [0, 4],
            DenseStep::Cholesky => [0, 1],
            DenseStep::Lu | DenseStep::Householder | DenseStep::Jacobi => [0, 3],
        }
    }
}
