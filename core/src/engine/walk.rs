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
            None if self.many.is_empty() => None,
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

#[inline]
pub(super) fn nodes<'g>(
    roots: impl IntoIterator<Item = &'g Graph>,
    enters: fn(&Node) -> bool,
) -> Nodes<'g> {
    let mut all = Nodes { waiting: SmallVec::new(), seen: Notes::new(), enters };
    roots.into_iter().for_each(|root| all.waiting.push(root));
    all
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
    let is_shared = |node: &Graph| Arc::strong_count(node) > 1 || roots.len() > 1;
    let mut done = Args::new();
    // The operations above the current one, each with those of its new operands that are done.
    let mut path = SmallVec::<[(&Graph, Args); 8]>::new();
    for &root in roots {
        let mut node = root;
        'down: loop {
            let known = if is_shared(node) { shared.get(node).cloned() } else { None };
            if known.is_none()
                && let Some(first) = node.args().first().filter(|_| enters(node))
            {
                path.push((std::mem::replace(&mut node, first), Args::new()));
                continue;
            }
            let mut finish = |node: &Graph, args| {
                let new = change(node, args)?;
                if is_shared(node) {
                    shared.add(node, new.clone());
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
