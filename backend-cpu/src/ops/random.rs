//! The loop for random words.

use clarray_core::dtype::Prim;
use clarray_core::ir::philox::block;

use super::{Call, Loop};
use crate::simd::vectorised;

/// The blocks that are computed together.
const BLOCKS: usize = 64;

pub fn random(ty: Prim) -> Loop {
    unsafe fn short(call: &Call) {
        // SAFETY: passed on to the caller of the loop.
        unsafe { fill(call, |words| words) }
    }
    unsafe fn long(call: &Call) {
        // SAFETY: passed on to the caller of the loop.
        unsafe { fill(call, joined) }
    }
    if ty == Prim::U32 { short } else { long }
}

#[inline(always)]
fn joined([a, b, c, d]: [u32; 4]) -> [u64; 2] {
    [(a, b), (c, d)].map(|(low, high)| u64::from(high) << 32 | u64::from(low))
}

/// The same for only the lanes that run, of which a loop that rejects draws soon has few. The others get 0.
///
/// # Safety
/// As for a [`Loop`].
pub unsafe fn few_random(ty: Prim, call: &Call, mask: &[u8]) {
    // SAFETY: passed on to the caller.
    unsafe {
        let [at, streams, keys] = [0, 1, 2].map(|arg| call.arg::<u64>(arg));
        call.result.write_bytes(0, call.n * ty.size());
        for lane in (0..call.n).filter(|&lane| mask[lane] != 0) {
            let (at, words) =
                (at[lane], |width| block(at[lane] / width, streams[lane], keys[lane]));
            match ty {
                Prim::U32 => call.results::<u32>()[lane] = words(4)[at as usize % 4],
                _ => call.results::<u64>()[lane] = joined(words(2))[at as usize % 2],
            }
        }
    }
}

/// Gives each lane its word, where `cut` makes `N` words of a block.
#[inline(always)]
unsafe fn fill<T: Copy + Default, const N: usize>(call: &Call, cut: impl Fn([u32; 4]) -> [T; N]) {
    // SAFETY: passed on to the caller.
    let (at, streams, keys, out) = unsafe {
        (call.arg::<u64>(0), call.arg::<u64>(1), call.arg::<u64>(2), call.results::<T>())
    };
    let Some(((&first, &stream), &key)) = at.first().zip(streams.first()).zip(keys.first()) else {
        return;
    };
    let (width, lanes) = (N as u64, || at.iter().zip(streams).zip(keys));
    // The lanes may count up, or each come twice. The first is then perhaps the second of two.
    let is_split = at.get(1) != Some(&first) && at.get(2) == at.get(1) && at.len() > 2;
    let (len, is_doubled) = (at.len(), is_split || at.get(1) == Some(&first));
    let place = |lane: usize| (lane + usize::from(is_split)) >> u32::from(is_doubled);
    let are_neighbours = vectorised!({
        let (mut stray, streams, keys) = (0, &streams[..len], &keys[..len]);
        for lane in 0..len {
            let moved = at[lane] ^ first.wrapping_add(place(lane) as u64);
            stray |= moved | (streams[lane] ^ stream) | (keys[lane] ^ key);
        }
        if stray != 0 || first.checked_add(len as u64).is_none() {
            for (out, ((&at, &stream), &key)) in out.iter_mut().zip(lanes()) {
                *out = cut(block(at / width, stream, key))[(at % width) as usize];
            }
            return false;
        }
        // Neighbouring lanes share a block.
        let (mut next, mut skipped) = (first / width, (first % width) as usize);
        let mut out = &mut out[..=place(len - 1)];
        let mut blocks = [[T::default(); N]; BLOCKS];
        while !out.is_empty() {
            let count = (skipped + out.len()).div_ceil(N).min(BLOCKS);
            for (number, words) in blocks[..count].iter_mut().enumerate() {
                *words = cut(block(next + number as u64, stream, key));
            }
            let words = &blocks.as_flattened()[skipped..];
            let (filled, rest) = out.split_at_mut(words.len().min(out.len()));
            filled.copy_from_slice(&words[..filled.len()]);
            (out, next, skipped) = (rest, next + BLOCKS as u64, 0);
        }
        true
    });
    if are_neighbours && is_doubled {
        (1..len).rev().for_each(|lane| out[lane] = out[place(lane)]);
    }
}
