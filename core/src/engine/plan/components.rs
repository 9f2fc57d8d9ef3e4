//! Reduces the few components of a vector side by side, where they have much of their work in common.
//!
//! A force is a strength for each pair, times the three parts of the pair's distance. Written with an axis of length 3,
//! each part would compute the strength for itself.

use super::planner::Task;
use crate::device::Device;
use crate::engine::budget::Budget;
use crate::engine::graph::{Args, Graph, Node};
use crate::engine::reindex::reindex;
use crate::engine::walk::nodes;
use crate::layout::Layout;
use crate::lower::Func;

/// The most components, the least cost that they must share, and the fewest terms that pay for planning each.
const MOST_COMPONENTS: usize = 4;
const SHARED: usize = 8;
const LEAST_TERMS: usize = 1 << 16;

/// The same work as a task that has one planned reduction, with an output for each component.
pub(super) fn by_components(device: &Device, task: &Task) -> Option<Task> {
    let ([root], shape) = (&task.roots[..], &task.shape) else { return None };
    let Some(&Func::Fold(fold)) = root.func().filter(|_| root.layout.len() >= LEAST_TERMS) else {
        return None;
    };
    let input = &root.args()[0];
    let has_shared_work = |&axis: &usize| {
        let is_shared = |node: &&Graph| {
            node.shape().iter().rev().nth(shape.len() - 1 - axis).is_none_or(|&len| len == 1)
        };
        let shared = nodes([input], |_| true)
            .filter(is_shared)
            .filter(|node| node.layout.len() * shape[axis] == root.layout.len());
        shared.map(|node| node.own_cost as usize).sum::<usize>() >= SHARED
    };
    let is_short =
        |&axis: &usize| (2..=MOST_COMPONENTS).contains(&shape[axis]) && !task.axes.contains(&axis);
    let axis = (0..shape.len())
        .rev()
        .filter(is_short)
        .find(has_shared_work)
        .filter(|_| fold.can_share())?;
    let (all, rows) = (Layout::contiguous(shape), root.layout.narrow(axis, 0..1));
    let component = |at: usize| {
        let own = reindex(input, shape, &all.narrow(axis, at..at + 1))?;
        let args = [own].into_iter().chain(root.args()[1..].iter().cloned()).collect();
        Some(Node::operation(root.dtype, root.device.clone(), rows.clone(), Func::Fold(fold), args))
    };
    let roots = (0..shape[axis]).map(component).collect::<Option<Args>>()?;
    let places = (0..shape[axis]).map(|at| task.places[0].narrow(axis, at..at + 1)).collect();
    let budget = Budget::new(device, shape.len(), roots.len());
    let (form, axes) = (task.form, task.axes.clone());
    budget.covers(budget.measure(&roots)).then_some(Task {
        shape: rows.shape,
        roots,
        places,
        form,
        axes,
    })
}
