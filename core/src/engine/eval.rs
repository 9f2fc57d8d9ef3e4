//! Evaluates graphs into new arrays, and runs calls of a user's code.

use smallvec::{SmallVec, smallvec};

use super::job::Job;
use super::split::cut;
use super::stages::run_in_stages;
use super::submit::Output;
use super::{Graph, Kind, Node, copy};
use crate::device::Device;
use crate::error::Result;
use crate::lower::Form;

fn is_evaluated(graph: &Graph) -> bool {
    matches!(graph.kind, Kind::View(_)) && graph.layout.is_contiguous()
}

/// The graph's values as an array in C order, which is the graph itself if it is one.
pub fn eval(graph: &Graph) -> Result<Graph> {
    if is_evaluated(graph) {
        return Ok(graph.clone());
    }
    copy(graph.checked_device()?, graph.shape(), graph)
}

/// Evaluates several graphs, with one kernel for all those of one shape on one device if they fit.
pub fn eval_all(graphs: &[Graph]) -> Result<Vec<Graph>> {
    let mut arrays = Vec::with_capacity(graphs.len());
    let mut waiting = Vec::new();
    for (i, graph) in graphs.iter().enumerate() {
        if is_evaluated(graph) {
            arrays.push(graph.clone());
        } else {
            arrays.push(Node::allocate(graph.checked_device()?, graph.dtype, graph.shape())?);
            waiting.push(i);
        }
    }
    while let Some(&first) = waiting.first() {
        let (device, shape) = (graphs[first].checked_device()?, graphs[first].shape());
        let joins = |i: &mut usize| {
            graphs[*i].shape() == shape && graphs[*i].device.as_ref() == Some(device)
        };
        let (mut roots, mut results, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for i in waiting.extract_if(.., joins) {
            roots.push(&graphs[i]);
            results.push(&arrays[i]);
            outputs.push((&**arrays[i].storage()?, &arrays[i].layout));
        }
        let job =
            Job { device, shape, roots: &roots, outputs: &outputs, form: Form::Map, axes: &[] };
        if !shape.contains(&0) && !job.run_if_it_fits()? {
            run_in_stages(job, &results)?;
        }
    }
    Ok(arrays)
}

/// Runs a user's code exactly once at each index of `shape`, as its effects require, and writes
/// its results to `outputs`, which are views of that shape.
///
/// The caller has the sole use of the outputs and of each table that is written. The call may
/// read an output only at the positions being written.
pub fn run_once(device: &Device, shape: &[usize], call: &Graph, outputs: &[&Node]) -> Result<()> {
    call.check()?;
    if shape.contains(&0) {
        return Ok(());
    }
    let roots_of = |call: &Graph| -> SmallVec<[Graph; 4]> {
        let mut next = 0;
        let results = outputs.iter().map(|output| {
            let first = next;
            next += output.dtype.fields().len();
            call.clone().fields(first, output.dtype)
        });
        if outputs.is_empty() { smallvec![call.clone()] } else { results.collect() }
    };
    let places = outputs.iter().map(|output| Ok((&**output.storage()?, &output.layout)));
    let outputs = &places.collect::<Result<SmallVec<[Output<'_>; 4]>>>()?;
    let roots = roots_of(call);
    let roots: SmallVec<[&Graph; 8]> = roots.iter().collect();
    let job = Job { device, shape, roots: &roots, outputs, form: Form::Map, axes: &[] };
    if job.run_if_it_fits()? {
        return Ok(());
    }
    let roots = roots_of(&cut(device, call, job.budget())?);
    Job { roots: &roots.iter().collect::<Vec<_>>(), ..job }.run_or_refuse()
}

/// What the backend compiles for [`run_once`] of a call that has no results.
pub fn source_of(device: &Device, shape: &[usize], call: &Graph) -> Result<String> {
    let job = Job { device, shape, roots: &[call], outputs: &[], form: Form::Map, axes: &[] };
    let mut source = None;
    job.with_program(|compiled, _, _| {
        source = Some(compiled.program.source().into());
        Ok(())
    })?;
    source.ok_or_else(|| job.refusal())
}
