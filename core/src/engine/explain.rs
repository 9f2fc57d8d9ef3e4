//! Describes the kernels that an evaluation would run, and runs none of them.

use std::fmt::Write;
use std::mem::take;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::graph::{Graph, Kind, Node};
use super::plan::{Planner, Reason, Task};
use super::recipe::{Method, Recipe, address};
use super::trace::Trace;
use super::walk::nodes;
use crate::device::Storage;
use crate::error::Result;
use crate::lower::Form;

#[derive(Default)]
struct Explanation {
    text: String,
    kernels: usize,
    done: FxHashSet<usize>,
    /// What each array is called. It is kept, so that its address stays its own.
    names: Vec<(Arc<Storage>, String)>,
    inputs: usize,
    temporaries: usize,
}

/// The kernels that `eval` would run, with what each reads and writes, and why anything is stored.
pub fn explain(graph: &Graph) -> Result<String> {
    let (device, mut all) = (graph.checked_device()?, Explanation::default());
    let method = || Method::Map { graph: graph.clone(), stored: None };
    let result = match graph.is_evaluated() {
        true if !graph.in_place().is_lazy()
            || Recipe::updates_of(graph.checked_memory()?).is_some() =>
        {
            return Ok("no kernel: the values are in memory\n".into());
        }
        true => graph.clone(),
        false => Recipe::new(device, graph.dtype, graph.shape(), method()).into_array(device),
    };
    let storage = result.checked_memory()?;
    all.names.push((storage.clone(), "the result".into()));
    all.array(storage, None, &[]);
    Ok(take(&mut all.text))
}

impl Explanation {
    fn array(&mut self, storage: &Arc<Storage>, reason: Option<Reason>, blocked: &[usize]) {
        let is_new =
            !self.done.contains(&address(storage)) && Recipe::updates_of(storage).is_none();
        let Some(recipe) = Recipe::of(storage).filter(|_| is_new) else { return };
        let mut planner = Planner::new(&storage.device);
        planner.done = Some(&self.done);
        planner.blocked.extend_from_slice(blocked);
        let work = planner.array(storage, &recipe);
        let (first, blocked) = (take(&mut planner.first), take(&mut planner.blocked));
        drop(planner);
        first.iter().for_each(|(array, reason)| self.array(array, Some(*reason), &blocked));
        for task in &work.tasks {
            self.start(task, &Vec::from_iter(work.arrays.iter().map(|array| &*array.0)));
            for (array, recipe) in &work.arrays {
                let name = self.name(array, true);
                let _ = writeln!(self.text, "  writes {name}: {} {:?}", recipe.dtype, recipe.shape);
            }
        }
        reason.inspect(|reason| _ = writeln!(self.text, "  stored because {}", reason.text()));
        self.done.extend(work.arrays.iter().map(|array| address(&array.0)));
    }

    /// Names a task's kernel, and what it reads.
    fn start(&mut self, task: &Task, arrays: &[&Storage]) {
        self.kernels += 1;
        let (name, is_by_rows) = task.with_job(arrays, |job| {
            let describe = |trace: &Trace<'_>, _: &_| {
                (trace.key.plan().name(), matches!(trace.key.form, Form::Rows(_)))
            };
            job.traced(&mut Trace::new(), describe)
                .unwrap_or(("too large for one launch, and cut into several".into(), false))
        });
        let how = match task.form {
            _ if is_by_rows => ", one row at a time".into(),
            Form::Reduce => format!(", along axes {:?}", task.axes),
            _ => String::new(),
        };
        let _ = writeln!(self.text, "kernel {}: {name} over {:?}{how}", self.kernels, task.shape);
        let mut read: Vec<(&Node, usize)> = Vec::new();
        for node in Vec::from_iter(nodes(&task.roots, |_| true))
            .into_iter()
            .rev()
            .filter(|node| node.memory().is_some())
        {
            match read.iter_mut().find(|other| other.0.has_memory_of(node)) {
                Some((first, views)) => {
                    *views += usize::from(first.layout != node.layout || !node.maps().is_empty())
                }
                None => read.push((node, 1)),
            }
        }
        for (node, views) in read {
            let (name, dtype) = (self.name(node.memory().expect("it has some"), false), node.dtype);
            let _ = match (&node.kind, views) {
                (Kind::Table { .. }, _) => {
                    writeln!(self.text, "  reads {name}: {dtype} at computed indices")
                }
                (_, 1) => writeln!(self.text, "  reads {name}: {dtype} {:?}", node.shape()),
                _ => writeln!(
                    self.text,
                    "  reads {name}: {dtype} {:?}, in several views",
                    node.shape()
                ),
            };
        }
    }

    fn name(&mut self, array: &Arc<Storage>, is_written: bool) -> String {
        if let Some((_, name)) = self.names.iter().rev().find(|named| Arc::ptr_eq(&named.0, array))
        {
            return name.clone();
        }
        let (kind, count) =
            if is_written { ("array", &mut self.temporaries) } else { ("input", &mut self.inputs) };
        *count += 1;
        let name = format!("{kind} {count}");
        self.names.push((array.clone(), name.clone()));
        name
    }
}

impl Drop for Explanation {
    /// Later arrays hold earlier ones, so a long chain must go from its end.
    fn drop(&mut self) {
        let result = self.names.len().min(1);
        self.names.rotate_left(result);
        while self.names.pop().is_some() {}
    }
}
