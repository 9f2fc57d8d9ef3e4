//! Arrays across devices and machines, with one MPI rank for each device. It needs the feature
//! `mpi`.
//!
//! ```no_run
//! use clarray::mpi::Ranks;
//! use clarray::prelude::*;
//!
//! let ranks = Ranks::world()?;
//! let rows = ranks.share(1000);
//! let part = Array::arange(ranks.device(), rows.start as i64, rows.end as i64, 1)?;
//! let total = ranks.all_reduce(part.sum()?, |a, b| a + b)?;
//! assert_eq!(total.item()?, 499_500);
//! # Ok::<(), clarray::Error>(())
//! ```

mod agree;
mod collectives;
mod halo;
mod pairs;
mod parcel;
mod slabs;
mod threads;

use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Range;

/// The `mpi` crate, for communicators of your own.
pub use ::mpi as rsmpi;
use ::mpi::environment::Universe;
use ::mpi::topology::SimpleCommunicator;
use ::mpi::traits::Communicator;
use clarray_core::error::invalid;
pub use halo::Edges;

use crate::random::Philox;
use crate::{Device, Element, Expr, IntoShape, Result};

/// This process among the ranks of a communicator, and its device.
///
/// Every array that arrives is put on that device, and one that is sent may be any view or
/// expression on any device. Calls block until this rank's part is done.
///
/// All ranks must make the *collective* calls in the same order. If they disagree about the call
/// or its arrays, or one of them fails or has dropped its `Ranks`, each gets an error, and those
/// that are left can go on.
///
/// Dropping it is collective too, and waits until the others have dropped theirs.
#[doc(alias = "Communicator", alias = "COMM_WORLD")]
pub struct Ranks {
    group: Group,
    device: Device,
}

/// A communicator that carries no messages but ours.
struct Group {
    communicator: ManuallyDrop<SimpleCommunicator>,
    /// Kept here, since MPI must not be asked once it has ended.
    rank: usize,
    size: usize,
    /// Present if MPI was started here, and so ends here.
    universe: Option<Universe>,
    /// MPI may be called only from the thread that started it.
    thread: PhantomData<*const ()>,
}

fn check_running(operation: &'static str) -> Result<()> {
    match ::mpi::is_finalized() {
        true => {
            Err(invalid(operation, "MPI has ended, and a process cannot start it again".into()))
        }
        false => Ok(()),
    }
}

impl Ranks {
    /// Every rank of the job, or this process alone if no launcher started it. It is collective.
    ///
    /// Unless MPI is running, this starts it, and ends it when the value is dropped. If that is by
    /// a panic, it aborts the job.
    ///
    /// It asks for the thread level `Funneled`, and less is an error. So is a call from a thread
    /// that the level does not allow.
    pub fn world() -> Result<Ranks> {
        check_running("Ranks::world")?;
        let universe = ::mpi::initialize_with_threading(threads::WANTED);
        threads::check_caller("Ranks::world")?;
        Ranks::join(&SimpleCommunicator::world(), universe)
    }

    /// The ranks of a communicator of your own, whose messages stay apart from yours. It is
    /// collective, and an error on a thread that MPI's thread level does not allow.
    pub fn new(communicator: &impl Communicator) -> Result<Ranks> {
        check_running("Ranks::new")?;
        threads::check_caller("Ranks::new")?;
        if communicator.test_inter() {
            return Err(invalid("Ranks::new", "merge an inter-communicator first".into()));
        }
        Ranks::join(communicator, None)
    }

    fn join(
        communicator: &impl Communicator,
        started: Option<(Universe, ::mpi::Threading)>,
    ) -> Result<Ranks> {
        let on_node = communicator.split_shared(communicator.rank()).rank() as usize;
        let communicator = ManuallyDrop::new(communicator.duplicate());
        let (rank, size) = (communicator.rank() as usize, communicator.size() as usize);
        let (universe, level) = started.unzip();
        let group = Group { communicator, rank, size, universe, thread: PhantomData };
        let device = level.map_or(Ok(()), threads::check_level).and_then(|()| {
            crate::select::default_for_rank(on_node).map(|device| (device, String::new()))
        });
        Ok(Ranks { device: group.agree("choosing a device", device)?, group })
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.group.rank()
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.group.size()
    }

    /// This rank's device.
    ///
    /// At first it is the [default one](crate::default_device). Where several of one platform and
    /// kind match the choice, the ranks on a node take them in turn.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Gives this rank another device.
    pub fn set_device(&mut self, device: &Device) {
        self.device = device.clone();
    }

    /// This rank's part of `0..rows`. The parts are in order, and the first ones have one more if
    /// the rows do not divide evenly.
    pub fn share(&self, rows: usize) -> Range<usize> {
        let start = |rank: usize| rows / self.size() * rank + rank.min(rows % self.size());
        start(self.rank())..start(self.rank() + 1)
    }

    /// This rank's [share](Self::share) of the rows of one random draw of `shape`, whatever the
    /// number of ranks. The generator must be the same on each, and moves past the whole draw.
    ///
    /// ```no_run
    /// # let ranks = clarray::mpi::Ranks::world()?;
    /// let mut rng = clarray::random::Philox::new(7);
    /// let noise = ranks.draw(&mut rng, [1000, 3], |rng, device, shape| {
    ///     rng.normal::<f32>(device, shape)
    /// })?;
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn draw<T: Element>(
        &self,
        rng: &mut Philox,
        shape: impl IntoShape,
        draw: impl FnOnce(&mut Philox, &Device, &[usize]) -> Expr<T>,
    ) -> Result<Expr<T>> {
        let (mut shape, start) = (shape.dims(), rng.position());
        let all = clarray_core::shape::checked_size(&shape, 1)? as u64;
        let (rows, share) = (first_axis("draw", &shape)?, self.share(shape[0]));
        let after = |row: usize| {
            start.saturating_add(all.checked_div(rows as u64).unwrap_or(0) * row as u64)
        };
        let mut own = rng.clone();
        own.set_position(after(share.start));
        shape[0] = share.len();
        let part = draw(&mut own, &self.device, &shape);
        part.shape()?;
        if own.position() != after(share.end) {
            return Err(invalid(
                "draw",
                "the closure must make one draw, of the shape that it is given".into(),
            ));
        }
        rng.set_position(after(rows));
        Ok(part)
    }

    /// Waits until every rank has finished the work on its device. It is collective.
    pub fn barrier(&self) -> Result<()> {
        self.group.agree("barrier", self.device.synchronize().map(|()| ((), String::new())))
    }
}

fn first_axis(operation: &'static str, shape: &[usize]) -> Result<usize> {
    let refusal = || invalid(operation, "an array of no axes has no rows".into());
    shape.first().copied().ok_or_else(refusal)
}

impl Group {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn check_rank(&self, operation: &'static str, rank: usize) -> Result<()> {
        let refusal =
            || invalid(operation, format!("there is no rank {rank} among {}", self.size()));
        (rank < self.size()).then_some(()).ok_or_else(refusal)
    }

    fn process(&self, rank: usize) -> ::mpi::topology::Process<'_> {
        self.communicator.process_at_rank(rank as i32)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if ::mpi::is_finalized() {
            return;
        }
        // The others may be waiting for a message from this rank, and would for ever.
        if std::thread::panicking() && self.universe.is_some() && self.size() > 1 {
            self.communicator.abort(101);
        }
        self.leave();
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.communicator) };
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {} on {}", self.rank(), self.size(), self.device)
    }
}
