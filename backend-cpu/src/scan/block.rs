//! Scans the lanes of one block.
//!
//! An operation that has no loop of its own goes level by level, each of which is a SIMD loop.

use crate::ops::{self, Call, Prefix};
use crate::reduce::worker::{Lanes, Worker};
use clarray_core::few::Few;

/// Every method relies on what [`Worker::new`] asks for, and on `n` being at least 1.
pub struct BlockScan<'a> {
    prefixes: Option<&'a [Prefix]>,
    /// The levels of the tree, one after another: the left child of each node, and the node.
    evens: Lanes,
    nodes: Lanes,
    /// The right children of one level.
    odds: Lanes,
    /// What precedes each lane, and then what follows the last.
    pub sums: Lanes,
    /// The fold of the block alone, in one lane.
    pub total: Lanes,
}

/// For each level, the number of its children and its first lane.
type Levels = Few<(usize, usize), 16>;

impl<'a> BlockScan<'a> {
    /// The sets of accumulators that it takes from a worker.
    pub const SETS: usize = 5;

    /// The lanes that those need beyond a block's, since each level may have one child left over.
    /// They also hold the nodes that precede a block.
    pub const SLACK: usize = 64;

    pub fn new(worker: &mut Worker<'_>, prefixes: Option<&'a [Prefix]>) -> BlockScan<'a> {
        let [evens, nodes, odds, sums, total] = [(); Self::SETS].map(|()| worker.new_lanes());
        BlockScan { prefixes, evens, nodes, odds, sums, total }
    }

    /// Sets `total`.
    pub unsafe fn fold(&self, worker: &mut Worker<'_>, items: &Lanes, n: usize) {
        // SAFETY: see the type.
        unsafe { worker.fold(items, n, &self.total) }
    }

    /// Sets `sums` from its second lane on, for items that some nodes precede. If they are a whole
    /// block, it sets `total` too.
    pub unsafe fn scan(&self, worker: &mut Worker<'_>, earlier: &[Lanes], items: &Lanes, n: usize) {
        let (results, neutral) = (worker.skip(&self.sums, 1), [worker.neutral.clone()]);
        let earlier = if worker.reduce.is_exact && earlier.is_empty() { &neutral } else { earlier };
        // SAFETY: see the type.
        unsafe {
            let Some(prefixes) = self.prefixes else {
                return match worker.reduce.is_exact {
                    true => self.scan_exactly(worker, &earlier[0], items, n),
                    false => self.scan_by_tree(worker, earlier, items, n),
                };
            };
            for (at, node) in earlier.iter().enumerate() {
                worker.copy(node, &worker.skip(&self.nodes, at), 1);
            }
            for (field, prefix) in prefixes.iter().enumerate() {
                let args = [items, &self.nodes, &self.total].map(|lanes| lanes[field].cast_const());
                prefix(&Call { result: results[field], args, n }, earlier.len());
            }
        }
    }

    /// Combines neighbours level by level, and then hands what precedes each node back down.
    unsafe fn scan_exactly(&self, worker: &mut Worker<'_>, carry: &Lanes, items: &Lanes, n: usize) {
        let mut above = carry.clone();
        // SAFETY: see the type. On the way down, a level takes the place of the one below it.
        unsafe {
            let mut levels = self.climb(worker, items, n);
            worker.combine(&above, &self.total, &worker.skip(&self.sums, n), 1);
            while let Some((len, at)) = levels.pop() {
                worker.combine(&above, &worker.skip(&self.evens, at), &self.odds, len / 2);
                let below = match levels.last() {
                    Some(&(_, at)) => worker.skip(&self.nodes, at),
                    None => self.sums.clone(),
                };
                for (field, &ty) in worker.reduce.fields.iter().enumerate() {
                    ops::zip(ty, [above[field], self.odds[field]], below[field], len);
                }
                above = below;
            }
        }
    }

    /// At each level, combines the last lane of each node with every lane of its sibling.
    ///
    /// Dealing the lanes into two halves makes the lowest bit of their numbers the highest. So at
    /// each level the later siblings are the second half, the lanes that they need are the end of
    /// the first, and after the last level the order is what it was.
    unsafe fn scan_by_tree(
        &self,
        worker: &mut Worker<'_>,
        earlier: &[Lanes],
        items: &Lanes,
        n: usize,
    ) {
        let (len, results) = (n.next_power_of_two(), worker.skip(&self.sums, 1));
        let (half, levels) = (len / 2, len.ilog2() as usize);
        // Each step goes from one set to the other, and the last leaves its lanes in the results.
        let mut sets = [&results, &self.nodes];
        sets.rotate_left((levels + earlier.len()) % 2);
        // SAFETY: see the type. No step's result overlaps its operands.
        unsafe {
            worker.copy(items, sets[0], n);
            worker.copy(&worker.neutral, &worker.skip(sets[0], n), len - n);
            for level in 0..levels {
                worker.unzip(sets[0], [sets[1], &self.odds], len, 1);
                let nodes = half >> level;
                self.repeat(worker, &worker.skip(sets[1], half - nodes), nodes, half);
                worker.combine(&self.evens, &self.odds, &worker.skip(sets[1], half), half);
                sets.swap(0, 1);
            }
            worker.copy(&worker.skip(sets[0], n - 1), &self.total, 1);
            for node in earlier.iter().rev() {
                self.repeat(worker, node, 1, len);
                worker.combine(&self.evens, sets[0], sets[1], n);
                sets.swap(0, 1);
            }
        }
    }

    /// Fills `len` lanes of `evens` with copies of `count` lanes. Both are powers of two.
    unsafe fn repeat(&self, worker: &Worker<'_>, lanes: &Lanes, mut count: usize, len: usize) {
        // SAFETY: see the type.
        unsafe {
            worker.copy(lanes, &self.evens, count);
            while count < len {
                worker.copy(&self.evens, &worker.skip(&self.evens, count), count);
                count *= 2;
            }
        }
    }

    /// Builds the tree, and sets `total`.
    unsafe fn climb(&self, worker: &mut Worker<'_>, items: &Lanes, mut len: usize) -> Levels {
        let (mut levels, mut children, mut at) = (Levels::new(), items.clone(), 0);
        // SAFETY: see the type.
        unsafe {
            while len > 1 {
                levels.push((len, at));
                let (evens, nodes) = (worker.skip(&self.evens, at), worker.skip(&self.nodes, at));
                worker.unzip(&children, [&evens, &self.odds], len, 1);
                let pairs = len / 2;
                worker.combine(&evens, &self.odds, &nodes, pairs);
                worker.copy(&worker.skip(&evens, pairs), &worker.skip(&nodes, pairs), len % 2);
                (children, len, at) = (nodes, len - pairs, at + len - pairs);
            }
            worker.copy(&children, &self.total, 1);
        }
        levels
    }
}
