//! The last expressions that this thread has rolled, padded or repeated, with the copies of those that it has stored.
//!
//! Only recipes hold such a copy, so nothing writes it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use super::graph::{Args, Graph, Node};
use super::walk::rewrite;
use crate::device::Storage;

const MOST: usize = 8;

struct Moved {
    expression: Weak<Node>,
    readers: Vec<Weak<Storage>>,
    copy: Weak<Storage>,
}

thread_local! {
    /// The latest first.
    static MOVED: RefCell<VecDeque<Moved>> = const { RefCell::new(VecDeque::new()) };
}

/// Nothing is remembered by a thread that is ending.
fn with_all<R>(visit: impl FnOnce(&mut VecDeque<Moved>) -> Option<R>) -> Option<R> {
    MOVED.try_with(|all| visit(&mut all.borrow_mut())).ok()?
}

fn find(all: &VecDeque<Moved>, expression: &Graph) -> Option<usize> {
    all.iter().position(|moved| moved.expression.as_ptr() == Arc::as_ptr(expression))
}

/// Changes what is known of an expression, which becomes the latest.
fn update(expression: &Graph, change: impl FnOnce(&mut Moved)) {
    let new =
        || Moved { expression: Arc::downgrade(expression), readers: Vec::new(), copy: Weak::new() };
    with_all(|all| {
        let known = find(all, expression).and_then(|at| all.remove(at));
        all.truncate(MOST - 1);
        all.push_front(known.unwrap_or_else(new));
        all.front_mut().map(change)
    });
}

fn is_waiting(reader: &Weak<Storage>) -> bool {
    reader.upgrade().is_some_and(|storage| storage.is_pending())
}

/// Records a pending array that computes an expression for itself.
pub(super) fn add_reader(expression: &Graph, reader: &Arc<Storage>) {
    update(expression, |moved| {
        moved.readers.retain(is_waiting);
        moved.readers.push(Arc::downgrade(reader));
    });
}

/// How many of those are still pending.
pub(super) fn readers(expression: &Graph) -> usize {
    let count = |moved: &Moved| moved.readers.iter().filter(|it| is_waiting(it)).count();
    with_all(|all| Some(count(&all[find(all, expression)?]))).unwrap_or(0)
}

/// Records the array in C order that holds the values of an expression.
pub(super) fn keep(expression: &Graph, copy: &Arc<Storage>) {
    update(expression, |moved| moved.copy = Arc::downgrade(copy));
}

/// That array, while it exists.
pub(super) fn copy_of(expression: &Graph) -> Option<Graph> {
    let copy = with_all(|all| all[find(all, expression)?].copy.upgrade())?;
    Some(Node::whole(expression.dtype, copy, expression.shape()))
}

/// Graphs that read such copies in place of their expressions, if there are any copies.
#[inline]
pub(super) fn with_copies(roots: &[&Graph]) -> Option<Args> {
    let is_whole =
        |moved: &Moved| moved.copy.strong_count().min(moved.expression.strong_count()) > 0;
    with_all(|all| all.iter().any(is_whole).then_some(()))?;
    rewrite(roots, |node| node.func().is_some(), &mut |node, args| {
        let is_same = args.iter().zip(node.args()).all(|(new, old)| Arc::ptr_eq(new, old));
        copy_of(node).or_else(|| Some(if is_same { node.clone() } else { node.with_args(args) }))
    })
}
