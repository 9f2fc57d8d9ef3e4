//! Sorts what fits the cache: a radix sort on enough leading bits to tell most keys apart, and
//! then comparisons among the few that those bits leave tied.

use std::ops::Range;

use crate::simd::vectorised;

/// The most pairs that are sorted by comparing each with every other.
const FEW: usize = 128;

/// The rivals that each key is compared with in one pass over the keys.
const RIVALS: usize = 8;

/// The bits of one pass.
const MAX_BITS: u32 = 11;

/// An unsigned integer: an element, a key or a position.
pub trait Word: Copy + Default + Ord + Into<u64> + Send + Sync {
    fn truncate(value: u64) -> Self;
}

macro_rules! words {
    ($($type:ty),*) => {$(
        impl Word for $type {
            fn truncate(value: u64) -> Self {
                value as Self
            }
        }
    )*};
}
words!(u8, u16, u32, u64);

/// A key, and the element or the position that goes with it. Aligned, it moves in one piece.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
pub struct Pair<W>(pub W, pub W);

/// Some bits of a key's distance from the least key.
#[derive(Clone, Copy)]
pub struct Digit {
    least: u64,
    shift: u32,
    bits: u32,
}

impl Digit {
    /// Up to `bits` bits, from the highest in which keys from `least` to `greatest` differ.
    pub fn leading(least: u64, greatest: u64, bits: u32) -> Digit {
        let differing = u64::BITS - (greatest - least).leading_zeros();
        Digit { least, shift: differing.saturating_sub(bits), bits: bits.min(differing) }
    }

    pub fn values(self) -> usize {
        1 << self.bits
    }

    #[inline(always)]
    pub fn of(self, key: impl Into<u64>) -> usize {
        (((key.into() - self.least) >> self.shift) & ((1 << self.bits) - 1)) as usize
    }
}

/// The least and the greatest key of some items, of which there is at least one.
pub fn extremes<T, W: Word>(items: &[T], key: impl Fn(&T) -> W) -> (u64, u64) {
    let first = (key(&items[0]), key(&items[0]));
    let (least, greatest) = vectorised!({
        items
            .iter()
            .map(&key)
            .fold(first, |(least, greatest), key| (least.min(key), greatest.max(key)))
    });
    (least.into(), greatest.into())
}

/// The memory that one task sorts in.
#[derive(Default)]
pub struct Pairs<W> {
    pub all: Vec<Pair<W>>,
    spare: Vec<Pair<W>>,
    counts: Vec<u32>,
}

impl<W: Word> Pairs<W> {
    /// A range of the pairs in the order of their keys. The range itself is spoiled.
    pub fn sorted(&mut self, range: Range<usize>) -> &[Pair<W>] {
        let pairs = &mut self.all[range];
        if self.spare.len() < pairs.len() {
            self.spare.resize(pairs.len(), Pair::default());
        }
        let spare = &mut self.spare[..pairs.len()];
        if pairs.len() <= FEW {
            let is_narrow = size_of::<W>() <= size_of::<u32>();
            let (least, greatest) =
                if is_narrow { (0, u32::MAX.into()) } else { extremes(pairs, |pair| pair.0) };
            let prefix = Digit::leading(least, greatest, u32::BITS);
            rank(pairs, spare, prefix);
            settle_ties(spare, prefix);
            return spare;
        }
        let (least, greatest) = extremes(pairs, |pair| pair.0);
        // A pass with more counters than pairs spends its time on the counters.
        let most = pairs.len().ilog2().min(MAX_BITS);
        let prefix = Digit::leading(least, greatest, 2 * most);
        let low_bits = if prefix.bits > most { prefix.bits / 2 } else { 0 };
        let low = Digit { bits: low_bits, ..prefix };
        let high = Digit { shift: prefix.shift + low_bits, bits: prefix.bits - low_bits, least };

        self.counts.clear();
        self.counts.resize(low.values() + high.values(), 0);
        let (low_counts, high_counts) = self.counts.split_at_mut(low.values());
        let sorted = if low_bits == 0 {
            pairs.iter().for_each(|pair| high_counts[high.of(pair.0)] += 1);
            distribute(pairs, spare, high, high_counts);
            spare
        } else {
            for pair in &*pairs {
                low_counts[low.of(pair.0)] += 1;
                high_counts[high.of(pair.0)] += 1;
            }
            distribute(pairs, spare, low, low_counts);
            distribute(spare, pairs, high, high_counts);
            pairs
        };
        settle_ties(sorted, prefix);
        sorted
    }
}

/// Puts each of a few pairs after those with a lower prefix, and after earlier ones with its own.
fn rank<W: Word>(from: &[Pair<W>], to: &mut [Pair<W>], prefix: Digit) {
    // Vectors compare signed numbers fastest. What fills the last of them is lower than no key.
    let (mut keys, mut lower, mut ties) = ([i32::MAX; FEW], [0; FEW], [0u8; FEW]);
    keys.iter_mut().zip(from).for_each(|(key, pair)| *key = prefix.of(pair.0) as i32 ^ i32::MIN);
    let len = from.len().next_multiple_of(RIVALS);
    count_lower(&keys[..len], &mut lower[..len]);
    for (&pair, &lower) in from.iter().zip(&lower) {
        let lower = lower as usize;
        to[lower + usize::from(ties[lower])] = pair;
        ties[lower] += 1;
    }
}

/// Adds to each count the number of keys that are lower than its own.
fn count_lower(keys: &[i32], counts: &mut [i32]) {
    vectorised!(counts => for &rivals in keys.as_chunks::<RIVALS>().0 {
        for (count, &key) in counts.iter_mut().zip(keys) {
            for rival in &rivals {
                *count += i32::from(*rival < key);
            }
        }
    });
}

/// One stable pass, given how many pairs have each value of the digit.
fn distribute<W: Word>(from: &[Pair<W>], to: &mut [Pair<W>], digit: Digit, counts: &mut [u32]) {
    let mut next = 0;
    counts.iter_mut().for_each(|count| next += std::mem::replace(count, next));
    for &pair in from {
        let place = &mut counts[digit.of(pair.0)];
        to[std::mem::replace(place, *place + 1) as usize] = pair;
    }
}

/// Finishes the sort of pairs that are in the order of a prefix of their keys.
fn settle_ties<W: Word>(mut pairs: &mut [Pair<W>], prefix: Digit) {
    while prefix.shift > 0
        && let Some(at) = pairs.windows(2).position(|two| two[0].0 > two[1].0)
    {
        let tied = prefix.of(pairs[at].0);
        let is_tied = |pair: &&Pair<W>| prefix.of(pair.0) == tied;
        let start = at - pairs[..at].iter().rev().take_while(is_tied).count();
        let end = at + pairs[at..].iter().take_while(is_tied).count();
        pairs[start..end].sort_by_key(|pair| pair.0);
        pairs = &mut pairs[end..];
    }
}
