//! Copying an array or an expression to the host. These are the only calls that wait for the
//! device.

use std::mem::MaybeUninit;

use clarray_core::device::host_buffer;
use clarray_core::dtype::Prim;
use clarray_core::engine;
use clarray_core::error::{Result, invalid};
use ndarray::ArrayD;

use crate::element::Element;
use crate::types::{Array, Expr};

impl<T: Element> Array<T> {
    fn read(&self, data: &mut [MaybeUninit<T>]) -> Result<()> {
        let array = engine::for_reading(&self.graph)?;
        array.storage()?.read(array.layout.offset as usize, data)
    }

    /// The only element of an array that has exactly one, such as the result of `sum`.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let a = Array::from_shape_slice(&device, [2, 2], &[1i32, 2, 3, 4])?;
    /// assert_eq!((a.sum()?.item()?, a.slice(s![1, 0])?.item()?), (10, 3));
    /// assert_eq!(a.t().to_vec()?, [1, 3, 2, 4]);
    /// assert_eq!(a.to_ndarray()?[[1, 0]], 3);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "into_scalar")]
    pub fn item(&self) -> Result<T> {
        check_single(self.shape())?;
        let mut item = [MaybeUninit::uninit()];
        self.read(&mut item)?;
        // SAFETY: the read has filled it from an array of `T`.
        Ok(unsafe { item[0].assume_init() })
    }

    /// The elements in C order.
    #[doc(alias = "get", alias = "tolist")]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut data = host_buffer(self.len())?;
        self.read(&mut data.spare_capacity_mut()[..self.len()])?;
        // SAFETY: the read has filled that many from an array of `T`.
        unsafe { data.set_len(self.len()) };
        Ok(data)
    }

    /// The array as an `ndarray` array in C order.
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        let array = ArrayD::from_shape_vec(self.shape(), self.to_vec()?);
        Ok(array.expect("the shape was checked, and the elements fill it"))
    }

    /// Copies the elements in C order to `data`, which must have exactly their number.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let mut host = [0; 3];
    /// Array::arange(&device, 1, 4, 1)?.copy_to_slice(&mut host)?;
    /// assert_eq!(host, [1, 2, 3]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn copy_to_slice(&self, data: &mut [T]) -> Result<()> {
        if data.len() != self.len() {
            let reason = format!("shape {:?} does not fill {} elements", self.shape(), data.len());
            return Err(invalid("copy_to_slice", reason));
        }
        if T::DTYPE.fields().iter().any(|field| field.prim == Prim::Bool) {
            // A failed command may leave any bytes, and those must never be seen as `bool`.
            data.copy_from_slice(&self.to_vec()?);
            return Ok(());
        }
        let array = engine::for_reading(&self.graph)?;
        // SAFETY: any bytes are a valid value of a type whose fields are all numbers.
        unsafe { array.storage()?.read_into(array.layout.offset as usize, data) }
    }
}

/// Each evaluates the expression, and reads the result as an [`Array`]'s method of that name does.
impl<T: Element> Expr<T> {
    /// The only element of an expression that has exactly one.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let x = Array::from_slice(&device, &[3, 4])?;
    /// assert_eq!((x.max()? - x.min()?).item()?, 1);
    /// assert_eq!(x.greater(3).to_vec()?, [false, true]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn item(&self) -> Result<T> {
        check_single(self.shape()?)?;
        self.eval()?.item()
    }

    /// The elements in C order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.eval()?.to_vec()
    }

    /// The values as an `ndarray` array in C order.
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        self.eval()?.to_ndarray()
    }

    /// Copies the elements in C order to `data`, which must have exactly their number.
    pub fn copy_to_slice(&self, data: &mut [T]) -> Result<()> {
        self.eval()?.copy_to_slice(data)
    }
}

fn check_single(shape: &[usize]) -> Result<()> {
    match shape.iter().product::<usize>() {
        1 => Ok(()),
        len => Err(invalid("item", format!("shape {shape:?} has {len} elements, not 1"))),
    }
}
