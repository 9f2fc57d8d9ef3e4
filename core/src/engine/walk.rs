//! Goes through graphs in loops, since recursion would overflow the stack on a deep one.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::{Args, Graph, Node};

/// A note on each of some nodes. The first few are in a list, since most graphs are too small to pay for a table.
pub(super) struct Notes<V> {
    few: SmallVec<[(*const Node, V); 16]>,
    many: FxHashMap<*const Node, V>,
}

impl<V> Notes<V> {
    #[inline]
    pub fn new() -> Self {
        Notes { few: SmallVec::new(), many: FxHashMap::default() }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.few.is_empty()
    }

    #[inline]
    pub fn get(&mut self, node: &Graph) -> Option<&mut V> {
        match self.few.iter_mut().find(|note| note.0 == Arc::as_ptr(node)) {
            Some(note) => Some(&mut note.1),
            None => self.many.get_mut(&Arc::as_ptr(node)),
        }
    }

    /// The node has no note yet.
    #[inline]
    pub fn add(&mut self, node: &Graph, note: V) {
        if self.few.len() < self.few.inline_size() {
            self.few.push((Arc::as_ptr(node), note));
        } else {
            self.many.insert(Arc::as_ptr(node), note);
        }
    }
}

/// Each node of some graphs once, apart from what lies only below nodes that it does not enter.
pub(super) struct Nodes<'g> {
    waiting: SmallVec<[&'g Graph; 16]>,
    seen: Notes<()>,
    enters: fn(&Node) -> bool,
}

pub(super) fn nodes<'g>(
    roots: impl IntoIterator<Item = &'g Graph>,
    enters: fn(&Node) -> bool,
) -> Nodes<'g> {
    Nodes { waiting: roots.into_iter().collect(), seen: Notes::new(), enters }
}

impl<'g> Iterator for Nodes<'g> {
    type Item = &'g Graph;

    fn next(&mut self) -> Option<&'g Graph> {
        loop {
            let node = self.waiting.pop()?;
            // Only a node with several owners can be met twice, and the very last cannot.
            let is_last = self.waiting.is_empty() && self.seen.is_empty();
            let is_shared = !is_last && Arc::strong_count(node) > 1;
            if !is_shared || self.seen.get(node).is_none() {
                if is_shared {
                    self.seen.add(node, ());
                }
                if (self.enters)(node) {
                    node.args().iter().for_each(|arg| self.waiting.push(arg));
                }
                return Some(node);
            }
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
    let mut waiting = SmallVec::<[_; 16]>::from_iter(roots.iter().rev().map(|&root| (root, false)));
    let mut done = SmallVec::<[Graph; 16]>::new();
    while let Some((node, has_args)) = waiting.pop() {
        if let Some(known) = shared.get(node) {
            done.push(known.clone());
        } else if !has_args && !node.args().is_empty() && enters(node) {
            waiting.push((node, true));
            node.args().iter().rev().for_each(|arg| waiting.push((arg, false)));
        } else {
            let is_shared = Arc::strong_count(node) > 1 || roots.len() > 1;
            let first = done.len() - if has_args { node.args().len() } else { 0 };
            let mut args = Args::new();
            while done.len() > first {
                args.push(done.pop()?);
            }
            args.reverse();
            let new = change(node, args)?;
            if is_shared && !waiting.is_empty() {
                shared.add(node, new.clone());
            }
            done.push(new);
        }
    }
    Some(done.into_iter().collect())
}
