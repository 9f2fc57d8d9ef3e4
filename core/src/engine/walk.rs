//! Goes through graphs in loops, since recursion would overflow the stack on a deep one.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::graph::{Args, Graph, Node};

/// Each node of some graphs once, apart from what lies only below nodes that it does not enter.
pub(super) struct Nodes<'g> {
    waiting: SmallVec<[&'g Graph; 16]>,
    seen: FxHashSet<*const Node>,
    enters: fn(&Node) -> bool,
}

pub(super) fn nodes<'g>(
    roots: impl IntoIterator<Item = &'g Graph>,
    enters: fn(&Node) -> bool,
) -> Nodes<'g> {
    Nodes { waiting: roots.into_iter().collect(), seen: FxHashSet::default(), enters }
}

impl<'g> Iterator for Nodes<'g> {
    type Item = &'g Graph;

    fn next(&mut self) -> Option<&'g Graph> {
        loop {
            let node = self.waiting.pop()?;
            // Only a node with several owners can be met twice, and the very last cannot.
            let is_last = self.waiting.is_empty() && self.seen.is_empty();
            if is_last || Arc::strong_count(node) == 1 || self.seen.insert(Arc::as_ptr(node)) {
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
    let mut shared = FxHashMap::<*const Node, Graph>::default();
    let mut waiting = SmallVec::<[_; 16]>::from_iter(roots.iter().rev().map(|&root| (root, false)));
    let mut done = SmallVec::<[Graph; 16]>::new();
    while let Some((node, has_args)) = waiting.pop() {
        if let Some(known) = shared.get(&Arc::as_ptr(node)) {
            done.push(known.clone());
        } else if !has_args && !node.args().is_empty() && enters(node) {
            waiting.push((node, true));
            node.args().iter().rev().for_each(|arg| waiting.push((arg, false)));
        } else {
            let is_shared = Arc::strong_count(node) > 1 || roots.len() > 1;
            let first = done.len() - if has_args { node.args().len() } else { 0 };
            let new = change(node, done.drain(first..).collect())?;
            if is_shared && !waiting.is_empty() {
                shared.insert(Arc::as_ptr(node), new.clone());
            }
            done.push(new);
        }
    }
    Some(done.into_iter().collect())
}
