//! The nodes of the tree that wait for a later sibling.

use clarray_core::few::Few;
use std::mem::swap;

use super::worker::{Lanes, Worker};

/// Lanes of trees, which all have the same shape. The earliest and largest node is at the bottom.
/// If any tree will do, there is one node, which is all that was added.
///
/// Every method relies on what [`Worker::new`] asks for.
pub struct Stack {
    /// The nodes, and then room for more.
    sets: Few<Lanes, 6>,
    spare: Lanes,
    height: usize,
    /// The number of nodes that have been added since the last [`Self::restart`].
    added: usize,
}

impl Stack {
    /// The sets of accumulators that it takes from a worker, for trees of so many leaves.
    pub fn sets(leaves: usize) -> usize {
        leaves.max(1).ilog2() as usize + 3
    }

    pub fn new(worker: &mut Worker<'_>, leaves: usize) -> Stack {
        let sets = (1..Stack::sets(leaves)).map(|_| worker.new_lanes()).collect();
        Stack { sets, spare: worker.new_lanes(), height: 0, added: 0 }
    }

    pub fn nodes(&self) -> &[Lanes] {
        &self.sets[..self.height]
    }

    pub fn clear(&mut self) {
        (self.height, self.added) = (0, 0);
    }

    /// Goes on with smaller nodes, which together are less than any so far.
    pub fn restart(&mut self) {
        self.added = 0;
    }

    /// Adds a node for each of `n` lanes. It is as large as the last.
    pub unsafe fn push(&mut self, worker: &mut Worker<'_>, nodes: &Lanes, n: usize) {
        let siblings = self.count(worker);
        // SAFETY: see the type. The spare set is no operand.
        unsafe {
            if siblings == 0 {
                self.height += 1;
                return worker.copy(nodes, &self.sets[self.height - 1], n);
            }
            worker.combine(&self.sets[self.height - 1], nodes, &self.spare, n);
            swap(&mut self.sets[self.height - 1], &mut self.spare);
            (1..siblings).for_each(|_| self.join_top(worker, n));
        }
    }

    /// The same for the nodes that have these two children.
    pub unsafe fn push_pair(
        &mut self,
        worker: &mut Worker<'_>,
        [first, second]: [&Lanes; 2],
        n: usize,
    ) {
        let siblings = self.count(worker);
        // SAFETY: see the type.
        unsafe {
            worker.combine(first, second, &self.sets[self.height], n);
            self.height += 1;
            (0..siblings).for_each(|_| self.join_top(worker, n));
        }
    }

    /// Counts one more node, and gives the number that it will be joined with.
    fn count(&mut self, worker: &Worker<'_>) -> usize {
        self.added += 1;
        if worker.reduce.is_exact { self.height } else { self.added.trailing_zeros() as usize }
    }

    unsafe fn join_top(&mut self, worker: &mut Worker<'_>, n: usize) {
        self.height -= 1;
        let [earlier, later] = [self.height - 1, self.height];
        // SAFETY: see the type. The spare set is no operand.
        unsafe { worker.combine(&self.sets[earlier], &self.sets[later], &self.spare, n) };
        swap(&mut self.sets[earlier], &mut self.spare);
    }

    /// Writes the roots of the trees so far to `to`.
    pub unsafe fn roots(&self, worker: &mut Worker<'_>, to: &Lanes, n: usize) {
        // SAFETY: see the type. The results go to two sets in turn, and the last to `to`.
        unsafe {
            let [earlier @ .., last] = self.nodes() else {
                return worker.copy(&worker.neutral, to, n);
            };
            if earlier.is_empty() {
                return worker.copy(last, to, n);
            }
            let mut later = last;
            for (height, node) in earlier.iter().enumerate().rev() {
                let place = if height % 2 == 0 { to } else { &self.spare };
                worker.combine(node, later, place, n);
                later = place;
            }
        }
    }
}
