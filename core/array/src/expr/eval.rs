//! Running expressions, one or several at a time.

use clarray_core::device::{Device, check_dtype};
use clarray_core::engine::{self, Node, rearrange};
use clarray_core::error::Result;

use super::ArrayLike;
use crate::element::Element;
use crate::number::CastTo;
use crate::types::{Array, Expr};

on_both!(
    impl<T: Element> Both<T> {
        /// The values as an array in C order.
        ///
        /// The kernel is queued and the call returns at once. An array that is in C order
        /// already is returned as it is, and computed if it is pending.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[1, 2])?;
        /// let y: Array<i32> = (&x * &x + 1).eval()?;
        /// assert_eq!(y.to_vec()?, [2, 5]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn eval(&self) -> Result<Array<T>> {
            engine::eval(&self.graph).map(Array::new)
        }

        /// The kernels that [`eval`](Self::eval) would run now, with what each reads and writes, and
        /// why anything is stored on the way. Nothing is run or built.
        ///
        /// The text is for people, and its form may change.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::<f32>::ones(&device, [8, 100])?;
        /// let shares = &a / a.sum_axis(KeepDims(0))?;
        /// println!("{}", shares.explain()?);
        /// // kernel 1: sum over [8, 100], along axes [0]
        /// //   reads input 1: f32 [8, 100]
        /// //   writes array 1: f32 [1, 100]
        /// //   stored because it is a reduction that must end before the next kernel starts
        /// // kernel 2: ..
        /// # assert!(shares.explain()?.starts_with("kernel 1: sum over [8, 100], along axes [0]"));
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn explain(&self) -> Result<String> {
            engine::explain(&self.graph)
        }

        /// The values as an array on `device`. Between devices they pass through the host.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// let x = Array::from_slice(&clarray::default_device()?, &[1, 2, 3])?;
        /// let cpu = clarray::device("cpu")?;
        /// assert_eq!(x.to_device(&cpu)?.device(), &cpu);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn to_device(&self, device: &Device) -> Result<Array<T>> {
            let array = self.eval()?;
            if array.device() == device {
                return Ok(array);
            }
            check_dtype(device, T::DTYPE)?;
            Node::upload(device, array.shape(), &array.to_vec()?).map(Array::new)
        }

        /// Converts each element as Rust's `as` does: a float saturates on its way to an
        /// integer, and NaN gives 0. To `bool`, anything but zero is true.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[-1.5f32, 2.9, 1e9])?;
        /// assert_eq!(x.cast::<u8>().eval()?.to_vec()?, [0, 2, 255]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "astype")]
        pub fn cast<U: Element>(&self) -> Expr<U>
        where
            T: CastTo<U>,
        {
            Expr::new(self.graph.clone().cast(U::DTYPE))
        }
    }
);

impl<T: Element> Expr<T> {
    /// The values as an array that is computed only if something needs its memory.
    pub(crate) fn pending(&self) -> Result<Array<T>> {
        rearrange::pending(&self.graph, self.shape()?).map(Array::new)
    }
}

mod private {
    pub trait Group {}
}

/// Expressions that [`eval_all`] takes: a tuple of up to eight of any element types, or an
/// array, slice or `Vec` of one.
pub trait EvalAll: private::Group {
    /// The arrays, in the same kind of collection.
    type Output;

    #[doc(hidden)]
    fn eval_all(self) -> Result<Self::Output>;
}

/// Evaluates several expressions together, so that what they share is read and computed once.
///
/// All those of one shape on one device run as one kernel, or in stages if they are too many.
///
/// ```
/// # use clarray::prelude::*;
/// # let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[1.0f32, 4.0, 9.0])?;
/// let root = x.sqrt();
/// let (twice, large) = clarray::eval_all((&root * 2.0, root.greater(1.5)))?;
/// assert_eq!(twice.to_vec()?, [2.0, 4.0, 6.0]);
/// assert_eq!(large.to_vec()?, [false, true, true]);
/// # Ok::<(), clarray::Error>(())
/// ```
pub fn eval_all<E: EvalAll>(expressions: E) -> Result<E::Output> {
    expressions.eval_all()
}

impl<A: ArrayLike> private::Group for &[A] {}
impl<A: ArrayLike> EvalAll for &[A] {
    type Output = Vec<Array<A::Elem>>;

    fn eval_all(self) -> Result<Self::Output> {
        let graphs: Vec<_> = self.iter().map(|expr| expr.graph().clone()).collect();
        Ok(engine::eval_all(&graphs)?.into_iter().map(Array::new).collect())
    }
}

impl<A: ArrayLike> private::Group for Vec<A> {}
impl<A: ArrayLike> EvalAll for Vec<A> {
    type Output = Vec<Array<A::Elem>>;

    fn eval_all(self) -> Result<Self::Output> {
        self.as_slice().eval_all()
    }
}

impl<A: ArrayLike, const N: usize> private::Group for [A; N] {}
impl<A: ArrayLike, const N: usize> EvalAll for [A; N] {
    type Output = [Array<A::Elem>; N];

    fn eval_all(self) -> Result<Self::Output> {
        let arrays = self.as_slice().eval_all()?;
        Ok(std::array::from_fn(|i| arrays[i].clone()))
    }
}

macro_rules! group {
    ($($name:ident $i:tt),*) => {
        impl<$($name: ArrayLike),*> private::Group for ($($name,)*) {}
        impl<$($name: ArrayLike),*> EvalAll for ($($name,)*) {
            type Output = ($(Array<$name::Elem>,)*);

            fn eval_all(self) -> Result<Self::Output> {
                let arrays = engine::eval_all(&[$(self.$i.into_graph()),*])?;
                Ok(($(Array::new(arrays[$i].clone()),)*))
            }
        }
    };
}

for_each_tuple!(group);
