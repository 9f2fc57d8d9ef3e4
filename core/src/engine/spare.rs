//! The memory of dropped nodes, which a thread keeps for its next ones.
//!
//! A time loop makes and drops dozens in each step, and allocators keep only a few of one size at hand.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::graph::{Graph, Node};

const MOST: usize = 256;

/// Nothing else refers to any of these.
type Empty = Arc<MaybeUninit<Node>>;

thread_local! {
    static SPARE: RefCell<Vec<Empty>> = const { RefCell::new(Vec::new()) };
}

fn take() -> Empty {
    SPARE.try_with(|all| all.borrow_mut().pop()).ok().flatten().unwrap_or_else(Arc::new_uninit)
}

/// The graph of a node, which is made where it stays.
#[inline(always)]
pub(super) fn graph(node: impl FnOnce() -> Node) -> Graph {
    let empty = take();
    // SAFETY: this is the only reference.
    unsafe {
        Arc::as_ptr(&empty).cast::<Node>().cast_mut().write(node());
        empty.assume_init()
    }
}

/// Drops a graph.
#[inline]
pub(super) fn recycle(mut graph: Graph) {
    if Arc::strong_count(&graph) > 1 || Arc::get_mut(&mut graph).is_none() {
        return;
    }
    // SAFETY: this is the only reference, and nothing reads the node again.
    let empty = unsafe {
        let node = Arc::into_raw(graph).cast_mut();
        node.drop_in_place();
        Empty::from_raw(node.cast())
    };
    // A thread that is ending has no use for it.
    let _ = SPARE.try_with(|all| {
        let mut all = all.borrow_mut();
        if all.len() < MOST {
            all.push(empty);
        }
    });
}
