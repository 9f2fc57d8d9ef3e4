//! Copies between the host and a device.
//!
//! A driver copies ordinary memory through pinned memory on one thread, at a fraction of the
//! bus's speed. Large transfers therefore do that themselves, on several threads. Where the
//! device's memory is the host's own, they map it and copy straight there.

use std::mem::MaybeUninit;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use clarray_core::backend::Progress;
use clarray_core::device::lock;

use super::opened::Opened;
use super::staging::Chunk;
use crate::driver::{Memory, Outcome, Until};

type Bytes = [MaybeUninit<u8>];

/// More threads than this copy faster than a bus can carry.
const MAX_THREADS: usize = 12;

/// A read of up to this much takes microseconds less by way of pinned memory.
const SMALL: usize = 4096;

/// The most host memory that waits for the queue, so that an upload need not.
const MAX_DEFERRED: usize = 64 << 20;

impl Opened {
    /// The chunk size, if a transfer is large enough to gain from staging.
    fn staging_for(&self, bytes: usize) -> Option<usize> {
        self.tuning.staging.filter(|&chunk| bytes >= 2 * chunk)
    }

    /// The size of a piece, if a transfer is large enough to gain from mapping.
    fn mapping_for(&self, bytes: usize) -> Option<usize> {
        self.tuning.mapping.filter(|&piece| bytes >= 4 * piece)
    }

    fn while_mapped(
        &self,
        memory: &Memory,
        offset: usize,
        bytes: usize,
        writable: bool,
        work: impl FnOnce(*mut u8) -> Outcome,
    ) -> Outcome {
        self.wait(|| {
            let start = self.queue.map(memory, offset, bytes, writable)?;
            let worked = work(start);
            // SAFETY: the mapping is this memory's, and the work is done with it.
            worked.and(unsafe { self.queue.unmap(memory, start) }).and(self.queue.finish())
        })
    }

    pub(crate) fn upload(&self, to: &Memory, offset: usize, data: &Bytes) -> Outcome<Progress> {
        let staging = self.staging_for(data.len());
        if staging.is_none() && self.busy.load(Relaxed) {
            let mut deferred = lock(&self.transfers.deferred);
            // Tiny copies are counted as a page, which bounds their number too.
            let total = deferred.1 + data.len().max(4096);
            if total <= MAX_DEFERRED {
                let copy = data.to_vec();
                // SAFETY: the copy is kept until a wait that begins after this call.
                let progress = self.enqueue(|until| unsafe {
                    self.queue.write((to, offset), &raw const *copy as _, &[], until)
                })?;
                deferred.0.push(copy);
                deferred.1 = total;
                return Ok(progress);
            }
        }
        if let Some(size) = self.mapping_for(data.len()) {
            let copy = |start: *mut u8| {
                // SAFETY: this range is mapped, and the caller has the sole use of it.
                copy_in_pieces(data, unsafe { from_raw_parts_mut(start.cast(), data.len()) }, size)
            };
            return self.while_mapped(to, offset, data.len(), true, copy).map(|()| Progress::Done);
        }
        let Some(size) = staging else {
            // A blocking write may return before the queue is empty, as Intel's does.
            if self.busy.load(Relaxed) {
                self.wait(|| self.queue.finish())?;
            }
            // SAFETY: the call returns when it has done with the data.
            unsafe { self.queue.write((to, offset), &raw const *data as _, &[], Until::Return) }?;
            return Ok(Progress::Done);
        };
        self.wait(|| {
            self.stage(size, data.chunks(size), |chunks, next| {
                while let Some((number, piece)) = next() {
                    chunks.swap(0, 1);
                    chunks[0].wait()?;
                    let (pinned, at) = (chunks[0].first(piece.len()), offset + number * size);
                    // SAFETY: the chunk is idle, and is not touched again before its event.
                    unsafe {
                        pinned.cast::<MaybeUninit<u8>>().copy_from(piece.as_ptr(), piece.len());
                        self.queue.write(
                            (to, at),
                            pinned,
                            &[],
                            Until::Event(&mut chunks[0].transfer),
                        )?;
                    }
                    self.queue.flush()?;
                }
                Ok(())
            })
        })?;
        Ok(Progress::Done)
    }

    pub(crate) fn download(&self, from: &Memory, offset: usize, data: &mut Bytes) -> Outcome {
        if self.tuning.staging.is_some() && data.len() <= SMALL {
            return self.wait(|| self.download_small(from, offset, data));
        }
        if let Some(size) = self.mapping_for(data.len()) {
            return self.while_mapped(from, offset, data.len(), false, |start| {
                // SAFETY: this range is mapped, and nobody is writing it.
                copy_in_pieces(unsafe { from_raw_parts(start.cast(), data.len()) }, data, size)
            });
        }
        self.wait(|| match self.staging_for(data.len()) {
            // SAFETY: the call blocks.
            None => unsafe {
                self.queue.read((from, offset), &raw mut *data as _, &[], Until::Return)
            },
            Some(size) => self.stage(size, data.chunks_mut(size), |chunks, next| {
                let mut arriving: Option<&mut Bytes> = None;
                loop {
                    let upcoming = next();
                    if let Some((number, piece)) = &upcoming {
                        let (pinned, at) = (chunks[0].first(piece.len()), offset + number * size);
                        // SAFETY: the chunk is idle, and is not touched again before its event.
                        unsafe {
                            self.queue.read(
                                (from, at),
                                pinned,
                                &[],
                                Until::Event(&mut chunks[0].transfer),
                            )
                        }?;
                        self.queue.flush()?;
                    }
                    chunks.swap(0, 1);
                    if let Some(piece) = arriving {
                        chunks[0].wait()?;
                        // SAFETY: the chunk has received this piece.
                        unsafe {
                            piece.as_mut_ptr().copy_from(chunks[0].start.cast(), piece.len())
                        };
                    }
                    let Some((_, piece)) = upcoming else { return Ok(()) };
                    arriving = Some(piece);
                }
            }),
        })
    }

    fn download_small(&self, from: &Memory, offset: usize, data: &mut Bytes) -> Outcome {
        let mut slot = lock(&self.transfers.small);
        let chunk = match &mut *slot {
            Some(chunk) => chunk,
            empty => empty.insert(self.new_chunk(SMALL)?),
        };
        // SAFETY: the chunk stays with the device, and is read only once the queue is empty.
        unsafe {
            self.queue.read((from, offset), chunk.first(data.len()), &[], Until::Later)?;
            self.queue.finish()?;
            data.as_mut_ptr().copy_from(chunk.start.cast(), data.len());
        }
        Ok(())
    }

    /// Runs `work` on several threads, each with two chunks and a way to take the next piece.
    fn stage<P>(
        &self,
        size: usize,
        pieces: impl ExactSizeIterator<Item = P> + Send,
        work: impl Fn(&mut [Chunk; 2], &dyn Fn() -> Option<(usize, P)>) -> Outcome + Sync,
    ) -> Outcome {
        let threads = threads_for(pieces.len());
        let mut staging = lock(&self.transfers.staging);
        while staging.len() < threads {
            staging.push([self.new_chunk(size)?, self.new_chunk(size)?]);
        }
        let pieces = Mutex::new(pieces.enumerate());
        on_threads(staging[..threads].iter_mut(), |chunks| {
            let worked = work(chunks, &|| lock(&pieces).next());
            worked.and(chunks[0].wait()).and(chunks[1].wait())
        })
        // A transfer whose wait has failed may still be using its chunk.
        .inspect_err(|_| staging.clear())
    }

    fn new_chunk(&self, size: usize) -> Outcome<Chunk> {
        let memory = self.context.memory(size, true)?;
        let start = self.queue.map(&memory, 0, size, true)?;
        Ok(Chunk { queue: self.queue.clone(), memory, start, transfer: None })
    }
}

fn threads_for(pieces: usize) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    pieces.div_ceil(2).min(cores).min(MAX_THREADS)
}

/// Runs `work` on a thread for each of `states`, of which the first is this one. The work must
/// not depend on how many run, since a thread that cannot be had is left out.
///
/// They are threads of its own, because rayon's may all be waiting for this transfer.
fn on_threads<S: Send>(
    mut states: impl Iterator<Item = S>,
    work: impl Fn(S) -> Outcome + Sync,
) -> Outcome {
    let own = states.next().expect("there is a piece");
    std::thread::scope(|scope| {
        let spawn = |state| std::thread::Builder::new().spawn_scoped(scope, || work(state)).ok();
        let others: Vec<_> = states.filter_map(spawn).collect();
        let outcome = work(own);
        others.into_iter().fold(outcome, |all, one| all.and(one.join().expect("it cannot panic")))
    })
}

fn copy_in_pieces(from: &Bytes, to: &mut Bytes, size: usize) -> Outcome {
    let pieces = Mutex::new(to.chunks_mut(size).zip(from.chunks(size)));
    on_threads(0..threads_for(from.len().div_ceil(size)), |_| {
        std::iter::from_fn(|| lock(&pieces).next()).for_each(|(to, from)| to.copy_from_slice(from));
        Ok(())
    })
}
