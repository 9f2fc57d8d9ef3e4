//! Evaluates graphs into new arrays, and runs calls of a user's code.

use std::borrow::Cow;

use super::compute::{compute, planned};
use super::job::Job;
use super::pending::tidy;
use super::plan::Reader;
use super::recipe::{Method, Recipe};
use super::split::cut;
use super::stages::run_in_stages;
use super::submit::Output;
use super::{Graph, Kind, Node, copy, updates};
use crate::device::Device;
use crate::error::Result;
use crate::few;
use crate::few::Few;
use crate::lower::Form;

/// The graph's values as an array in C order, which is the graph itself if it is one.
pub fn eval(graph: &Graph) -> Result<Graph> {
    let array = match graph.is_evaluated() {
        true => finished(graph)?,
        false => copy(graph.checked_device()?, graph.shape(), graph)?,
    };
    tidy();
    // What starts as a constant is mostly a sum to be.
    if matches!(graph.kind, Kind::Scalar(_)) && updates::is_large(&array) {
        updates::expect_more();
    }
    Ok(array)
}

/// An array in C order, with its values computed. A small view has them where it is.
fn finished(array: &Graph) -> Result<Graph> {
    let Some(recipe) = array.memory().and_then(|storage| Recipe::of(storage)) else {
        return Ok(array.clone());
    };
    match recipe.method {
        Method::Small(_) => Ok(array.clone()),
        Method::Map { .. } if array.layout.len() * array.dtype.size() < recipe.bytes() / 8 => {
            copy(array.checked_device()?, array.shape(), array)
        }
        _ => array.memory().map_or(Ok(()), compute).map(|()| array.clone()),
    }
}

/// The graph's values as one run of memory, which must not be kept.
pub fn for_reading(graph: &Graph) -> Result<Graph> {
    let array = eval(graph)?;
    let in_place = array.in_place().into_owned();
    Ok(if in_place.layout.is_contiguous() { in_place } else { array })
}

/// Evaluates several graphs, with one kernel for all those of one shape on one device if they fit.
pub fn eval_all(graphs: &[Graph]) -> Result<Vec<Graph>> {
    let mut arrays = Vec::with_capacity(graphs.len());
    let mut waiting = Vec::new();
    for (i, graph) in graphs.iter().enumerate() {
        if graph.is_evaluated() {
            arrays.push(finished(graph)?);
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
        if !job.is_empty() {
            let roots = planned(device, &roots, shape, Reader::of(Form::Map, outputs.len()))?;
            let job = Job { roots: &Vec::from_iter(&roots), ..job };
            if !job.run_if_it_fits()? {
                run_in_stages(job, &results)?;
            }
        }
    }
    tidy();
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
    let call = &*planned_call(device, shape, call)?;
    let roots_of = |call: &Graph| -> Few<Graph, 4> {
        let mut next = 0;
        let results = outputs.iter().map(|output| {
            let first = next;
            next += output.dtype.fields().len();
            call.clone().fields(first, output.dtype)
        });
        if outputs.is_empty() { few![call.clone()] } else { results.collect() }
    };
    let places = outputs.iter().map(|output| Ok((&**output.storage()?, &output.layout)));
    let outputs = &places.collect::<Result<Few<Output<'_>, 4>>>()?;
    let roots = roots_of(call);
    let roots: Few<&Graph, 8> = roots.iter().collect();
    let job = Job { device, shape, roots: &roots, outputs, form: Form::Map, axes: &[] };
    if job.run_if_it_fits()? {
        return Ok(());
    }
    let roots = roots_of(&cut(device, call, job.budget())?);
    Job { roots: &roots.iter().collect::<Vec<_>>(), ..job }.run_or_refuse()
}

fn planned_call<'g>(device: &Device, shape: &[usize], call: &'g Graph) -> Result<Cow<'g, Graph>> {
    if !call.is_lazy() {
        return Ok(Cow::Borrowed(call));
    }
    Ok(Cow::Owned(planned(device, &[call], shape, Reader::Many(Form::Map))?.remove(0)))
}

/// What the backend compiles for [`run_once`] of a call that has no results.
pub fn source_of(device: &Device, shape: &[usize], call: &Graph) -> Result<String> {
    let call = planned_call(device, shape, call)?;
    Job { device, shape, roots: &[&call], outputs: &[], form: Form::Map, axes: &[] }.source()
}
