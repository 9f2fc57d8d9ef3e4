//! Goes through graphs in loops, since recursion would overflow the stack on a deep one.

use crate::few::Few;
use std::slice;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::{Args, Graph, Node};

/// A note on each of some things, by its address. The first few are in a list, since most graphs are too
/// small to pay for a table.
pub(super) struct Notes<V, const FEW: usize = 24> {
    /// Has a bit set for each address, so that most misses need no search.
    bits: u64,
    few: Few<(usize, V), FEW>,
    many: Option<Box<FxHashMap<usize, V>>>,
}

#[inline(always)]
pub(super) fn place(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}

#[inline(always)]
fn bit(address: usize) -> u64 {
    1 << ((address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58)
}

impl<V, const FEW: usize> Notes<V, FEW> {
    #[inline(always)]
    pub fn new() -> Self {
        Notes { bits: 0, few: Few::new(), many: None }
    }

    #[inline(always)]
    pub fn get(&mut self, address: usize) -> Option<&mut V> {
        (self.bits & bit(address) != 0).then_some(())?;
        match self.few.iter_mut().rfind(|note| note.0 == address) {
            Some(note) => Some(&mut note.1),
            None => self.many.as_mut()?.get_mut(&address),
        }
    }

    /// The address has no note yet.
    #[inline(always)]
    pub fn add(&mut self, address: usize, note: V) {
        self.bits |= bit(address);
        if self.few.len() < FEW {
            self.few.push((address, note));
        } else {
            self.add_to_table(address, note);
        }
    }

    #[cold]
    fn add_to_table(&mut self, address: usize, note: V) {
        self.many.get_or_insert_default().insert(address, note);
    }
}

/// The operands that a walk has yet to visit.
pub(super) struct Ahead<'g> {
    /// Those of the operation that was last entered, and those that other operations had left then.
    next: &'g [Graph],
    later: Few<&'g [Graph], 24>,
}

impl<'g> Ahead<'g> {
    #[inline(always)]
    pub fn new() -> Self {
        Ahead { next: &[], later: Few::new() }
    }

    /// Puts some before all the others.
    #[inline(always)]
    pub fn enter(&mut self, operands: &'g [Graph]) {
        if !self.next.is_empty() {
            self.later.push(self.next);
        }
        self.next = operands;
    }

    #[inline(always)]
    fn operands(&mut self) -> Option<&mut &'g [Graph]> {
        if self.next.is_empty() {
            self.next = self.later.pop()?;
        }
        Some(&mut self.next)
    }

    /// The next, if each operation's are taken from the left.
    #[inline(always)]
    pub fn first(&mut self) -> Option<&'g Graph> {
        self.operands()?.split_off_first()
    }

    /// The same from the right, which for a long sum leaves the fewest waiting.
    #[inline(always)]
    pub fn last(&mut self) -> Option<&'g Graph> {
        self.operands()?.split_off_last()
    }
}

/// Each node of some graphs once, apart from what lies only below nodes that it does not enter.
pub(super) struct Nodes<'g> {
    ahead: Ahead<'g>,
    seen: Notes<()>,
    enters: fn(&Node) -> bool,
}

#[inline(always)]
pub(super) fn nodes<'g>(
    roots: impl IntoIterator<Item = &'g Graph>,
    enters: fn(&Node) -> bool,
) -> Nodes<'g> {
    let mut all = Nodes { ahead: Ahead::new(), seen: Notes::new(), enters };
    roots.into_iter().for_each(|root| all.ahead.enter(slice::from_ref(root)));
    all
}

impl<'g> Iterator for Nodes<'g> {
    type Item = &'g Graph;

    fn next(&mut self) -> Option<&'g Graph> {
        self.step()
    }
}

impl<'g> Nodes<'g> {
    /// The next, for a loop that every small step goes through.
    #[inline(always)]
    pub fn step(&mut self) -> Option<&'g Graph> {
        loop {
            let node = self.ahead.last()?;
            // Only a node with several owners can be met twice.
            if Arc::strong_count(node) > 1 {
                if self.seen.get(place(node)).is_some() {
                    continue;
                }
                self.seen.add(place(node), ());
            }
            let args = node.args();
            if !args.is_empty() && (self.enters)(node) {
                self.ahead.enter(args);
            }
            return Some(node);
        }
    }
}

/// Rebuilds some graphs from the leaves up, unless `change` gives up. That is called once for each
/// node, with its new operands, of which it has none if it was not entered.
pub(super) fn rewrite(
    roots: &[&Graph],
    enters: fn(&Node) -> bool,
    change: &mut dyn FnMut(&Graph, Args) -> Option<Graph>,
) -> Option<Args> {
    let mut shared = Notes::<Graph>::new();
    let is_shared = |node: &Graph| Arc::strong_count(node) > 1 || roots.len() > 1;
    let mut done = Args::new();
    // The operations above the current one, each with those of its new operands that are done.
    let mut path = Few::<(&Graph, Args), 16>::new();
    for &root in roots {
        let mut node = root;
        'down: loop {
            let known = if is_shared(node) { shared.get(place(node)).cloned() } else { None };
            if known.is_none()
                && let Some(first) = node.args().first().filter(|_| enters(node))
            {
                path.push((std::mem::replace(&mut node, first), Args::new()));
                continue;
            }
            let mut finish = |node: &Graph, args| {
                let new = change(node, args)?;
                if is_shared(node) {
                    shared.add(place(node), new.clone());
                }
                Some(new)
            };
            let mut new = known.or_else(|| finish(node, Args::new()))?;
            while let Some((user, args)) = path.last_mut() {
                args.push(new);
                if let Some(next) = user.args().get(args.len()) {
                    node = next;
                    continue 'down;
                }
                let (user, args) = path.pop()?;
                new = finish(user, args)?;
            }
            break done.push(new);
        }
    }
    Some(done)
}
