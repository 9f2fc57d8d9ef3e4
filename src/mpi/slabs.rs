//! The transpose and the Fourier transform of a grid whose first axis is split over the ranks.

use clarray_core::error::invalid;
use ndarray::s;

use super::Ranks;
use super::collectives::shares;
use super::parcel::{Parcel, Tag, Transfer, type_name};
use crate::{Array, ArrayLike, Element, Float, Inexact, Result, eval_all};

impl Ranks {
    /// Agrees on a slab that has been computed so far, and gives the rows of each rank's.
    fn agree_on_slab<T: Element>(
        &self,
        operation: &'static str,
        slab: Result<Array<T>>,
    ) -> Result<(Array<T>, Vec<usize>)> {
        let slab = slab.and_then(|slab| match slab.shape() {
            [_, row @ ..] if !row.is_empty() => {
                let how = format!(" of {} in rows of shape {row:?}", type_name(T::DTYPE));
                Ok((slab.to_device(&self.device)?, how))
            }
            shape => Err(invalid(operation, format!("shape {shape:?} has fewer than 2 axes"))),
        });
        let slab = self.group.agree(operation, slab)?;
        let counts = self.group.all_numbers(slab.shape()[0]);
        Ok((slab, counts))
    }

    /// The transpose of which this rank has so many `rows`, or else its share.
    fn transposed<T: Element>(
        &self,
        operation: &'static str,
        slab: Result<Array<T>>,
        rows: Option<usize>,
    ) -> Result<Array<T>> {
        let (slab, counts) = self.agree_on_slab(operation, slab)?;
        let widths = self.group.all_numbers(rows.unwrap_or(self.share(slab.shape()[1]).len()));
        let prepare = || {
            let mut next = 0;
            let part = |width: &usize| {
                next += width;
                Parcel::of(slab.slice(s![.., next - width..next])?)
            };
            let parts = widths.iter().map(part).collect::<Result<Vec<_>>>()?;
            let all = counts.iter().fold(0, |all: usize, &count| all.saturating_add(count));
            let whole =
                Parcel::<T>::room_for([&[all, widths[self.rank()]], &slab.shape()[2..]].concat())?;
            Ok(((parts, Some(whole)), String::new()))
        };
        let (mut parts, mut whole) = self.group.agree(operation, prepare())?;
        let send = |(rank, part): (usize, &mut Parcel<T>)| Transfer {
            bytes: part.all(),
            rank,
            tag: Tag::Elements,
        };
        // SAFETY: these are separate parcels, and the parts from all ranks fill the whole.
        unsafe {
            self.group.transfer(
                &Vec::from_iter(parts.iter_mut().enumerate().map(send)),
                &shares(&mut whole, &counts),
            );
            drop((parts, slab));
            whole.expect("it was made").unpack(&self.device)?.swapped_axes(0, 1)
        }
    }

    /// Exchanges the first two axes of a grid, of which each rank has some rows in order of rank. It gives each its
    /// [share](Self::share) of the new rows. It is collective.
    ///
    /// ```no_run
    /// # use clarray::prelude::*;
    /// # let ranks = clarray::mpi::Ranks::world()?;
    /// let slab = Array::<f32>::ones(ranks.device(), [ranks.share(64).len(), 48])?;
    /// assert_eq!(ranks.transpose(&slab)?.shape(), [ranks.share(48).len(), 64]);
    /// let again = ranks.ifft(ranks.fft(&slab)?)?;
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "all_to_all", alias = "alltoallv")]
    pub fn transpose<A: ArrayLike>(&self, slab: A) -> Result<Array<A::Elem>> {
        self.transposed("transpose", eval_all((slab,)).map(|it| it.0), None)
    }

    /// Runs a transform along the first axis of the grid, while that is the second.
    fn across_ranks<T: Element, U: Element>(
        &self,
        operation: &'static str,
        slab: Result<Array<T>>,
        transform: impl FnOnce(Array<T>) -> Result<Array<U>>,
    ) -> Result<Array<U>> {
        let rows = slab.as_ref().ok().and_then(|slab| slab.shape().first().copied());
        // What fails on one rank alone is passed on, since the others are already in the next exchange.
        let columns = self.transposed(operation, slab, None).and_then(transform);
        self.transposed(operation, columns, rows)
    }

    /// The [`fft`](Array::fft) along all axes of such a grid, with the bits that it has on one device. Each rank gets
    /// the rows that it gave. It is collective.
    pub fn fft<A>(
        &self,
        slab: A,
    ) -> Result<Array<<<A::Elem as crate::Number>::Real as Float>::Complex>>
    where
        A: ArrayLike<Elem: Inexact<Real: Float>>,
    {
        let own = eval_all((slab,)).and_then(|(slab,)| slab.fft(Vec::from_iter(1..slab.ndim())));
        self.across_ranks("fft", own, |columns| columns.fft(1))?.eval()
    }

    /// The same for [`ifft`](Array::ifft).
    pub fn ifft<A>(
        &self,
        slab: A,
    ) -> Result<Array<<<A::Elem as crate::Number>::Real as Float>::Complex>>
    where
        A: ArrayLike<Elem: Inexact<Real: Float>>,
    {
        let own =
            self.across_ranks("ifft", eval_all((slab,)).map(|it| it.0), |columns| columns.ifft(1))?;
        own.ifft(Vec::from_iter(1..own.ndim()))
    }
}
