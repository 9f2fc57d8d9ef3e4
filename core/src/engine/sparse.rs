//! Runs the host's own loop for a sparse matrix times a dense one.

use std::sync::Arc;

use super::graph::{Graph, Node};
use super::job::Job;
use super::split::copy;
use crate::dtype::Literal;
use crate::error::Result;
use crate::lower::Form;

/// The product of the matrix that has these pointers, columns and values with a dense one. The device is the host's,
/// the numbers are floats or complex, no list is empty, and the matrix has been checked.
pub fn times_dense(lists: [&Graph; 4]) -> Result<Graph> {
    let (device, dtype) = (lists[0].checked_device()?, lists[3].dtype);
    let (rows, width) = (lists[0].layout.len() - 1, lists[3].shape()[1]);
    let mut roots = Vec::<Graph>::new();
    for list in lists {
        let mut list = list.in_memory()?;
        // Two lists with one start would be one stream.
        let start = |list: &Graph| (list.memory().map(Arc::as_ptr), list.layout.offset);
        if !list.layout.is_contiguous() || roots.iter().any(|root| start(root) == start(&list)) {
            list = copy(device, list.shape(), &list)?;
        }
        roots.push(list.view(list.layout.select_axes(0..0)));
    }
    roots.extend([rows, lists[3].layout.len(), width].map(|side| Node::scalar(side as u64)));
    roots.push(Node::literal(Literal::of(dtype.part(), 0.0)).cast(dtype));
    let result = Node::allocate(device, dtype, &[rows, width])?;
    let outputs = &[(&**result.storage()?, &result.layout.select_axes(0..0))];
    let roots = &Vec::from_iter(&roots);
    Job { device, shape: &[], roots, outputs, form: Form::Sparse, axes: &[] }.run_or_refuse()?;
    Ok(result)
}
