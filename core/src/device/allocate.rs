//! Takes memory from the pool, the backend or the host, or says how much was missing.

use std::sync::Arc;

use super::pool::{SMALLEST, size_class};
use super::{Device, lock};
use crate::backend::Buffer;
use crate::error::{Error, Result};
use crate::shape::checked_size;

/// An empty `Vec` with room for `len` elements, or an error where `Vec` itself would abort.
pub fn host_buffer<T>(len: usize) -> Result<Vec<T>> {
    let wanted = checked_size(&[len], size_of::<T>())? as u64;
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(len).map_err(|_| Error::OutOfHostMemory { wanted })?;
    Ok(buffer)
}

fn saturated(bytes: u64) -> usize {
    bytes.try_into().unwrap_or(usize::MAX)
}

impl Device {
    /// A buffer of at least `bytes`, which counts as in use until it goes back to the pool.
    pub(super) fn allocate(&self, bytes: usize) -> Result<Arc<dyn Buffer>> {
        let info = self.info();
        let limit = saturated(info.max_allocation);
        if bytes <= limit {
            let size = size_class(bytes).min(limit);
            if let Some(buffer) = lock(&self.state.pool).take(size) {
                return Ok(buffer);
            }
            if let Some(buffer) = self.allocate_anew(size)? {
                return Ok(buffer);
            }
            // A driver frees nothing that a queued command uses, so the queue must finish first. An
            // error from that is reported by the arrays of the command that failed.
            let _ = self.wait();
            self.trim();
            if let Some(buffer) = self.allocate_anew(bytes.max(SMALLEST).min(limit))? {
                return Ok(buffer);
            }
        }
        Err(Error::OutOfMemory {
            device: self.to_string(),
            wanted: bytes as u64,
            in_use: self.stats().bytes_in_use,
            memory: info.memory,
            max_allocation: info.max_allocation,
        })
    }

    fn allocate_anew(&self, size: usize) -> Result<Option<Arc<dyn Buffer>>> {
        // Many systems overcommit: an allocation succeeds, and the process is killed when it is
        // used. So the limit is checked here.
        let memory = self.info().memory.map_or(usize::MAX, saturated);
        let mut pool = lock(&self.state.pool);
        let Some(needed) = pool.in_use.checked_add(size).filter(|&needed| needed <= memory) else {
            return Ok(None);
        };
        let freed = pool.shrink_to((memory - memory / 8).saturating_sub(needed));
        drop(pool);
        drop(freed);
        Ok(self
            .state
            .backend
            .allocate(size)?
            .map(Arc::from)
            .inspect(|_| lock(&self.state.pool).adopt(size)))
    }
}
