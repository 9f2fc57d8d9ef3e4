//! Finds the first few elements of a sort without sorting the rest.
//!
//! One pass finds the first element of each chunk of a row. The first `k` of the row all lie in the
//! `k` chunks whose own first come earliest, so only those are looked at again.

use clarray_core::engine::Graph;
use clarray_core::engine::reduce::Reduction;
use clarray_core::engine::sort::{Gives, key, sort};
use clarray_core::error::Result;
use clarray_core::lower::{Fold, Keys};
use clarray_core::shape::{Dims, Over};

use crate::array::concatenate;
use crate::expr::Lookup;
use crate::types::{Array, Expr};

const OPERATION: &str = "top_k";

/// Shorter rows and fewer elements than these are sorted sooner, and so are rows of smaller chunks.
const SHORTEST_ROW: usize = 1 << 10;
const FEWEST: usize = 1 << 15;
const SHORTEST_CHUNK: usize = 8;

/// The positions of the first `k` elements of each row along the last axis of an array, in a stable sort.
pub(super) fn first_in_order(x: &Graph, k: usize, descending: bool) -> Result<Array<u64>> {
    let (device, last) = (x.checked_device()?, x.shape().len() - 1);
    let (outer, len) = (&x.shape()[..last], x.shape()[last]);
    let chunk = (len / k.max(1)).isqrt().next_power_of_two();
    if k == 0 || len < SHORTEST_ROW || x.layout.len() < FEWEST || chunk < SHORTEST_CHUNK {
        let all = sort(x, &[last], descending, Gives::Positions)?;
        return Ok(Array::new(all.view(all.layout.narrow(last, 0..k))));
    }
    let (keys, chunks) = (Keys::new(x.dtype.part(), descending), len / chunk);
    let with = |inner: &[usize]| Dims::from([outer, inner].concat());
    let in_chunks = x.layout.narrow(last, 0..chunks * chunk).reshape(&with(&[chunks, chunk]));
    let words = x.view_as(keys.word(), in_chunks.expect("strides can split an axis"));
    let over = Over { axes: Some([last + 1][..].into()), keep: false };
    let firsts = Reduction::new(OPERATION, Fold::Min).run(&key(keys, words), over)?.in_memory()?;

    // In their own order, so that of equal elements the earlier stays in front.
    let chosen = first_in_order(&firsts, k, false)?.sorted()?.insert_axis(last + 1)?;
    let places = (chosen * chunk as u64 + Expr::indices(device, chunk, 0)).eval()?;
    let mut places = places.reshape(&with(&[k * chunk])[..])?;
    if len > chunks * chunk {
        let rest = Expr::indices(device, &with(&[len % chunk])[..], last) + (chunks * chunk) as u64;
        places = concatenate(last, [places.into(), rest])?;
    }
    let candidates = Lookup::along(OPERATION, x, last, places.graph.clone())?.take(x)?;
    places.take_along_axis(last, first_in_order(&candidates.in_memory()?, k, descending)?)
}
