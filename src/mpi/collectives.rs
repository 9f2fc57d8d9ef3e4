//! Arrays from one rank to all, from all to one, and combined over all.

use clarray_core::error::invalid;

use super::parcel::{Parcel, Tag, Transfer, type_name};
use super::{Ranks, first_axis};
use crate::{Array, ArrayLike, Element, Result, eval_all};

/// The transfers between the root's parcel and ranks that have these numbers of its rows.
pub(super) fn shares<T: Element>(whole: &mut Option<Parcel<T>>, counts: &[usize]) -> Vec<Transfer> {
    let Some(whole) = whole else { return Vec::new() };
    let mut next = 0;
    let share = |(rank, count): (usize, &usize)| {
        next += count;
        Transfer { bytes: whole.rows(next - count..next), rank, tag: Tag::Elements }
    };
    counts.iter().enumerate().map(share).collect()
}

impl Ranks {
    /// Gives every rank a copy of the root's array. It is collective.
    ///
    /// The other ranks pass `None`, or an array of the same shape, which is not read.
    ///
    /// ```no_run
    /// # use clarray::prelude::*;
    /// # let ranks = clarray::mpi::Ranks::world()?;
    /// let table = (ranks.rank() == 0).then(|| Array::from_slice(ranks.device(), &[1, 2, 3]));
    /// let table = ranks.broadcast(0, table.transpose()?)?;
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "bcast")]
    pub fn broadcast<A: ArrayLike>(&self, root: usize, array: Option<A>) -> Result<Array<A::Elem>> {
        self.broadcast_as("broadcast", root, array.map(Ok))
    }

    fn broadcast_as<A: ArrayLike>(
        &self,
        operation: &'static str,
        root: usize,
        array: Option<Result<A>>,
    ) -> Result<Array<A::Elem>> {
        let (whole, shape, check) = self.announce(operation, root, array)?;
        let parcel = check.and_then(|()| whole.map_or_else(|| Parcel::room_for(shape), Ok));
        let mut parcel =
            self.group.agree(operation, parcel.map(|parcel| (parcel, String::new())))?;
        self.group.spread(root, &mut parcel);
        // SAFETY: it is the root's, or has been filled from that.
        unsafe { parcel.unpack(&self.device) }
    }

    /// Agrees on the root and the type. Gives the root its parcel, and every rank its shape and
    /// whether their own array fits that.
    #[expect(clippy::type_complexity, reason = "both callers take it apart at once")]
    fn announce<A: ArrayLike>(
        &self,
        operation: &'static str,
        root: usize,
        array: Option<Result<A>>,
    ) -> Result<(Option<Parcel<A::Elem>>, Vec<usize>, Result<()>)> {
        let prepare = || {
            self.group.check_rank(operation, root)?;
            let own = match (array.transpose()?, self.rank() == root) {
                (Some(array), true) => {
                    Parcel::of(array).map(|whole| (Some(whole.shape.clone()), Some(whole)))?
                }
                (None, true) => return Err(invalid(operation, "the root has no array".into())),
                (array, false) => (array.map(|array| shape_of(&array)).transpose()?, None),
            };
            Ok((own, format!(" of {} from rank {root}", type_name(A::Elem::DTYPE))))
        };
        let (own, whole) = self.group.agree(operation, prepare())?;
        let shape = self.group.spread_shape(root, own.as_deref().unwrap_or_default());
        let check = own.filter(|own| *own != shape).map_or(Ok(()), |own| {
            Err(invalid(
                operation,
                format!("the ranks disagree: shape {own:?} is not the root's, {shape:?}"),
            ))
        });
        Ok((whole, shape, check))
    }

    /// Gives every rank its [share](Self::share) of the rows of the root's array, which is passed
    /// as for [`broadcast`](Self::broadcast). It is collective.
    ///
    /// ```no_run
    /// # use clarray::prelude::*;
    /// # let ranks = clarray::mpi::Ranks::world()?;
    /// let whole = (ranks.rank() == 0).then(|| Expr::arange(ranks.device(), 0, 10, 1));
    /// let part = ranks.scatter(0, whole)?;
    /// if let Some(squares) = ranks.gather(0, part.square())? {
    ///     println!("{squares}");
    /// }
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn scatter<A: ArrayLike>(&self, root: usize, array: Option<A>) -> Result<Array<A::Elem>> {
        self.scatter_as("scatter", root, array, |rows| self.share(rows).len())
    }

    /// As [`scatter`](Self::scatter), with each rank naming its own number of rows. They must add
    /// up to those of the array.
    #[doc(alias = "scatterv")]
    pub fn scatter_rows<A: ArrayLike>(
        &self,
        root: usize,
        array: Option<A>,
        rows: usize,
    ) -> Result<Array<A::Elem>> {
        self.scatter_as("scatter_rows", root, array, |_| rows)
    }

    fn scatter_as<A: ArrayLike>(
        &self,
        operation: &'static str,
        root: usize,
        array: Option<A>,
        share: impl FnOnce(usize) -> usize,
    ) -> Result<Array<A::Elem>> {
        let (mut whole, mut shape, check) = self.announce(operation, root, array.map(Ok))?;
        let rows = first_axis(operation, &shape)?;
        shape[0] = share(rows);
        let counts = self.group.all_numbers(shape[0]);
        if counts.iter().map(|&count| count as u128).sum::<u128>() != rows as u128 {
            return Err(invalid(
                operation,
                format!("the shares {counts:?} do not add up to {rows} rows"),
            ));
        }
        let part = check.and_then(|()| Parcel::room_for(shape));
        let mut part = self.group.agree(operation, part.map(|part| (part, String::new())))?;
        let own = Transfer { bytes: part.all(), rank: root, tag: Tag::Elements };
        // SAFETY: these are two parcels, and the root sends each rank the whole of its part.
        unsafe {
            self.group.transfer(&shares(&mut whole, &counts), &[own]);
            drop(whole);
            part.unpack(&self.device)
        }
    }

    /// Gives the root the arrays of all ranks, joined in order along their first axis, and gives
    /// the others `None`. They may differ in that axis alone. It is collective.
    #[doc(alias = "gatherv")]
    pub fn gather<A: ArrayLike>(&self, root: usize, array: A) -> Result<Option<Array<A::Elem>>> {
        const NAME: &str = "gather";
        let part =
            self.group.check_rank(NAME, root).and_then(|()| Parcel::of(array)).and_then(|part| {
                first_axis(NAME, &part.shape)?;
                let (dtype, row) = (type_name(A::Elem::DTYPE), &part.shape[1..]);
                let how = format!(" of {dtype} in rows of shape {row:?} to rank {root}");
                Ok((part, how))
            });
        let mut part = self.group.agree(NAME, part)?;
        let counts = self.group.all_numbers(part.shape[0]);
        let rows = counts.iter().fold(0, |rows: usize, &count| rows.saturating_add(count));
        let whole =
            (self.rank() == root).then(|| Parcel::room_for([&[rows], &part.shape[1..]].concat()));
        let mut whole =
            self.group.agree(NAME, whole.transpose().map(|whole| (whole, String::new())))?;
        let own = Transfer { bytes: part.all(), rank: root, tag: Tag::Elements };
        // SAFETY: these are two parcels, and the parts fill the whole.
        unsafe {
            self.group.transfer(&[own], &shares(&mut whole, &counts));
            drop(part);
            whole.map(|whole| whole.unpack(&self.device)).transpose()
        }
    }

    /// Combines the arrays of all ranks, which have one shape, and gives each rank the result. It
    /// is collective.
    ///
    /// `combine` must be associative. Its first argument stands for the lower ranks, and it runs
    /// on the ranks' devices, in a tree that depends only on their number. So every rank gets the
    /// same bits, in every run.
    ///
    /// ```no_run
    /// # use clarray::prelude::*;
    /// # let ranks = clarray::mpi::Ranks::world()?;
    /// # let x = Array::<f32>::ones(ranks.device(), 3)?;
    /// let sums = ranks.all_reduce(&x, |a, b| a + b)?;
    /// let largest = ranks.all_reduce(x.max()?, |a, b| a.maximum(b))?;
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "allreduce")]
    pub fn all_reduce<T: Element, R: ArrayLike<Elem = T>>(
        &self,
        array: impl ArrayLike<Elem = T>,
        mut combine: impl FnMut(Array<T>, Array<T>) -> R,
    ) -> Result<Array<T>> {
        const NAME: &str = "all_reduce";
        let own = eval_all((array,)).and_then(|(own,)| own.to_device(&self.device)).map(|own| {
            let how = format!(" of {} with shape {:?}", type_name(T::DTYPE), own.shape());
            (own, how)
        });
        let own = self.group.agree(NAME, own)?;
        let (rank, shape) = (self.rank(), own.shape().to_vec());
        // From here on a failure travels up the tree in place of an array.
        let mut total = Ok(own);
        for step in (0..usize::BITS).map(|level| 1 << level).take_while(|&step| step < self.size())
        {
            if rank & step != 0 {
                let _ = self.send_parcel(NAME, rank - step, total.clone().and_then(Parcel::of));
                break;
            }
            if rank + step < self.size() {
                let later = self.receive_array(NAME, rank + step);
                total = total.and_then(|earlier| match eval_all((combine(earlier, later?),))? {
                    (both,) if both.shape() == shape => Ok(both),
                    (both,) => Err(invalid(
                        NAME,
                        format!("the closure turns shape {shape:?} into {:?}", both.shape()),
                    )),
                });
            }
        }
        self.broadcast_as(NAME, 0, (rank == 0).then_some(total))
    }
}

fn shape_of(array: &impl ArrayLike) -> Result<Vec<usize>> {
    let access = clarray_array::external::Access::read(array);
    access.device().map(|_| access.shape().to_vec())
}
