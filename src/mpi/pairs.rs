//! Arrays from one rank to another.
//!
//! The sender offers a type and a shape, or its error, and the receiver answers. So when either
//! fails both hear of it, and no message is left over.

use std::time::{Duration, Instant};

use ::mpi::traits::{Destination, Source};
use clarray_core::error::{invalid, other_rank};

use super::parcel::{Parcel, Tag, Transfer, type_name};
use super::{Ranks, check_running};
use crate::{Array, ArrayLike, Element, Result};

/// A type and a shape, or the text of an error.
type Note = std::result::Result<(String, Vec<usize>), String>;

fn note_of<T: Element>(parcel: &Result<Parcel<T>>) -> Note {
    let describe = |parcel: &Parcel<T>| (type_name(T::DTYPE), parcel.shape.clone());
    parcel.as_ref().map(describe).map_err(ToString::to_string)
}

impl Ranks {
    /// Sends an array to another rank, and waits until that has called [`receive`](Self::receive).
    /// Ranks that send to each other, or round a ring, need [`send_receive`](Self::send_receive).
    ///
    /// ```no_run
    /// # use clarray::prelude::*;
    /// # let ranks = clarray::mpi::Ranks::world()?;
    /// match ranks.rank() {
    ///     0 => ranks.send(1, Expr::arange(ranks.device(), 0, 3, 1))?,
    ///     1 => assert_eq!(ranks.receive::<i32>(0)?.to_vec()?, [0, 1, 2]),
    ///     _ => {}
    /// }
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn send(&self, to: usize, array: impl ArrayLike) -> Result<()> {
        self.check_other("send", to)?;
        self.send_parcel("send", to, Parcel::of(array))
    }

    /// Waits for the next array that another rank sends to this one. If it does not hold `T`, both
    /// ranks get an error.
    #[doc(alias = "recv")]
    pub fn receive<T: Element>(&self, from: usize) -> Result<Array<T>> {
        self.check_other("receive", from)?;
        self.receive_array("receive", from)
    }

    /// As [`receive`](Self::receive), but gives `None` if the other rank has not begun to send
    /// within `limit`. Nothing is lost then: a later call gets that array. A transfer that has
    /// begun is completed, however long it takes.
    ///
    /// ```no_run
    /// # use std::time::Duration;
    /// # let ranks = clarray::mpi::Ranks::world()?;
    /// match ranks.receive_timeout::<f32>(1, Duration::from_secs(60))? {
    ///     Some(array) => println!("{array}"),
    ///     None => eprintln!("rank 1 has sent nothing for a minute"),
    /// }
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "recv_timeout")]
    pub fn receive_timeout<T: Element>(
        &self,
        from: usize,
        limit: Duration,
    ) -> Result<Option<Array<T>>> {
        const NAME: &str = "receive_timeout";
        self.check_other(NAME, from)?;
        let (start, sender) = (Instant::now(), self.group.process(from));
        while sender.immediate_probe_with_tag(Tag::Offer as i32).is_none() {
            let waited = start.elapsed();
            if waited >= limit {
                return Ok(None);
            }
            // A short wait ends promptly, and a long one leaves the core to others.
            std::thread::sleep((waited / 16).min(Duration::from_millis(1)));
        }
        self.receive_array(NAME, from).map(Some)
    }

    /// Sends to one rank while it receives from another. They may be the same, or this rank itself.
    #[doc(alias = "sendrecv")]
    pub fn send_receive<A: ArrayLike>(
        &self,
        to: usize,
        array: A,
        from: usize,
    ) -> Result<Array<A::Elem>> {
        const NAME: &str = "send_receive";
        check_running(NAME)?;
        [to, from].into_iter().try_for_each(|rank| self.group.check_rank(NAME, rank))?;
        if (to == self.rank()) != (from == self.rank()) {
            return Err(invalid(
                NAME,
                "a rank that is its own partner must be so both ways".into(),
            ));
        }
        let arrived = self.swap(NAME, Some((to, Parcel::of(array))), Some(from))?;
        Ok(arrived.expect("there was a source"))
    }

    fn check_other(&self, operation: &'static str, rank: usize) -> Result<()> {
        check_running(operation)?;
        if rank == self.rank() {
            return Err(invalid(operation, format!("rank {rank} would wait for itself")));
        }
        self.group.check_rank(operation, rank)
    }

    pub(super) fn send_parcel<T: Element>(
        &self,
        operation: &'static str,
        to: usize,
        parcel: Result<Parcel<T>>,
    ) -> Result<()> {
        self.swap(operation, Some((to, parcel)), None).map(drop)
    }

    pub(super) fn receive_array<T: Element>(
        &self,
        operation: &'static str,
        from: usize,
    ) -> Result<Array<T>> {
        Ok(self.swap(operation, None, Some(from))?.expect("there was a source"))
    }

    fn swap<T: Element>(
        &self,
        operation: &'static str,
        mut outgoing: Option<(usize, Result<Parcel<T>>)>,
        from: Option<usize>,
    ) -> Result<Option<Array<T>>> {
        let offer = outgoing.as_ref().map(|(to, parcel)| (*to, note_of(parcel)));
        let mut incoming = self.swap_notes(Tag::Offer, offer, from).map(|(from, offer)| {
            let (given, wanted) =
                (offer.map_err(|why| other_rank(operation, from, why)), type_name(T::DTYPE));
            let room = given.and_then(|(given, shape)| match given == wanted {
                true => Parcel::<T>::room_for(shape),
                false => Err(invalid(
                    operation,
                    format!("{wanted} is wanted, and rank {from} sends {given}"),
                )),
            });
            (from, room)
        });
        let answer = incoming.as_ref().map(|(from, room)| (*from, note_of(room)));
        let answer = self.swap_notes(Tag::Answer, answer, outgoing.as_ref().map(|sent| sent.0));
        if let (Some((_, parcel @ Ok(_))), Some((to, Err(why)))) = (&mut outgoing, answer) {
            *parcel = Err(other_rank(operation, to, why));
        }

        let transfer = |side: &mut Option<(usize, Result<Parcel<T>>)>| {
            let (rank, parcel) = side.as_mut()?;
            Some(Transfer { bytes: parcel.as_mut().ok()?.all(), rank: *rank, tag: Tag::Elements })
        };
        // SAFETY: these are two parcels, and the other end has agreed to the type and the shape.
        unsafe {
            self.group
                .transfer(transfer(&mut outgoing).as_slice(), transfer(&mut incoming).as_slice());
            outgoing.map(|(_, parcel)| parcel).transpose()?;
            incoming.map(|(_, parcel)| parcel?.unpack(&self.device)).transpose()
        }
    }

    fn swap_notes(
        &self,
        tag: Tag,
        own: Option<(usize, Note)>,
        from: Option<usize>,
    ) -> Option<(usize, Note)> {
        let own =
            own.map(|(to, note)| (to, postcard::to_allocvec(&note).expect("text can be encoded")));
        ::mpi::request::scope(|scope| {
            let sending = own.as_ref().map(|(to, bytes)| {
                self.group.process(*to).immediate_send_with_tag(scope, &bytes[..], tag as i32)
            });
            let received = from.map(|from| {
                let (bytes, _) = self.group.process(from).receive_vec_with_tag::<u8>(tag as i32);
                (from, postcard::from_bytes(&bytes).expect("it is a note"))
            });
            sending.into_iter().for_each(|request| request.wait_without_status());
            received
        })
    }
}
