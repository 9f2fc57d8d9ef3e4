//! The exchange of the rows along the cuts of an array that is split over ranks.

use std::ops::Range;

use clarray_core::error::invalid;
use ndarray::s;

use super::parcel::{Parcel, Tag, Transfer, type_name};
use super::{Ranks, first_axis};
use crate::{Array, Element, Result};

const NAME: &str = "exchange_halos";

/// What lies beyond the first and the last row of an array that is split over ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edges {
    /// Whatever the outermost halos hold, which is left as it is.
    Fixed,
    /// The other end of the array.
    Periodic,
}

/// One side of a block.
struct Side<T> {
    halo: Range<usize>,
    /// The block's own rows beside the halo, and room for the neighbour's.
    outgoing: Parcel<T>,
    incoming: Parcel<T>,
}

impl Ranks {
    /// Fills the halos of each rank's block from its neighbours. It is collective.
    ///
    /// A block is a rank's own rows, with `width` rows of halo before and after them. Only those
    /// move. Blocks may differ in their number of rows. A rank needs at least `width` of its own,
    /// or else none, and is then passed over.
    ///
    /// ```no_run
    /// # use clarray::prelude::*;
    /// use clarray::mpi::{Edges, Ranks};
    ///
    /// let ranks = Ranks::world()?;
    /// let mut u = Array::<f32>::zeros(ranks.device(), [ranks.share(100).len() + 2, 50])?;
    /// ranks.exchange_halos(&mut u, 1, Edges::Periodic)?;
    /// let slope = (u.slice(s![2.., ..])? - u.slice(s![..-2, ..])?).eval()?;
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "ghost")]
    #[track_caller]
    pub fn exchange_halos<T: Element>(
        &self,
        block: &mut Array<T>,
        width: usize,
        edges: Edges,
    ) -> Result<()> {
        let sides = sides_of(block, width).map(|sides| {
            let (dtype, row) = (type_name(T::DTYPE), &block.shape()[1..]);
            (sides, format!(" of {dtype} in rows of shape {row:?}, {width} wide and {edges:?}"))
        });
        let is_idle = matches!(sides, Ok((None, _)));
        let (sides, some_are_idle) = self.group.agree_and_vote(NAME, sides, is_idle)?;
        let idle = if some_are_idle { self.group.all_numbers(is_idle.into()) } else { Vec::new() };
        let Some(mut sides) = sides else { return Ok(()) };

        let (rank, size) = (self.rank(), self.size());
        let is_busy = |other: &usize| idle.get(*other) != Some(&1);
        let (mut before, mut after) = ((0..rank).rfind(is_busy), (rank + 1..size).find(is_busy));
        if edges == Edges::Periodic {
            (before, after) =
                (before.or((rank..size).rfind(is_busy)), after.or((0..=rank).find(is_busy)));
        }
        let routes =
            [(before, Tag::Downwards, Tag::Upwards), (after, Tag::Upwards, Tag::Downwards)];
        let (mut sends, mut receives) = (Vec::new(), Vec::new());
        for (side, (neighbour, there, back)) in sides.iter_mut().zip(routes) {
            let Some(rank) = neighbour else { continue };
            sends.push(Transfer { bytes: side.outgoing.all(), rank, tag: there });
            receives.push(Transfer { bytes: side.incoming.all(), rank, tag: back });
        }
        // SAFETY: each has a parcel of its own.
        unsafe { self.group.transfer(&sends, &receives) };
        for (mut side, _) in sides.into_iter().zip(routes).filter(|(_, route)| route.0.is_some()) {
            // SAFETY: the neighbour has agreed to the type and the shape, and has sent them.
            let rows = unsafe { side.incoming.elements() };
            block.slice_mut(s![side.halo])?.copy_from_slice(rows)?;
        }
        Ok(())
    }
}

/// `None` if the block has no rows of its own.
fn sides_of<T: Element>(block: &Array<T>, width: usize) -> Result<Option<[Side<T>; 2]>> {
    let rows = first_axis(NAME, block.shape())?;
    if Some(rows) == width.checked_mul(2) {
        return Ok(None);
    }
    if rows / 3 < width {
        let reason =
            format!("{rows} rows are too few for two halos of {width} and as many to send");
        return Err(invalid(NAME, reason));
    }
    let side = |halo: usize, own: usize| {
        let outgoing = Parcel::of(block.slice(s![own..own + width])?)?;
        Ok(Side {
            halo: halo..halo + width,
            incoming: Parcel::room_for(outgoing.shape.clone())?,
            outgoing,
        })
    };
    Ok(Some([side(0, width)?, side(rows - width, rows - 2 * width)?]))
}
