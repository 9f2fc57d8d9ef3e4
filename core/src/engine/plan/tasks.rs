//! The kernels that compute a job or a pending array.

use std::sync::Arc;

use super::components::by_components;
use super::inline::Setting;
use super::planner::{Planner, Task};
use crate::device::Storage;
use crate::engine::agenda;
use crate::engine::graph::{Args, Graph, Node};
use crate::engine::recipe::{Method, Recipe, address};
use crate::few;
use crate::few::Few;
use crate::layout::Layout;
use crate::lower::Form;
use crate::shape::Dims;

/// The most reductions that share a pass, and the most parts of a stack that one kernel stores.
const MOST_OUTPUTS: usize = 8;

type Arrays = Few<(Arc<Storage>, Arc<Recipe>), 4>;

/// Pending arrays, and the tasks that fill them. Each task has an output in every array, or else
/// there is one array.
pub struct Work {
    pub arrays: Arrays,
    pub tasks: Few<Task, 1>,
}

/// The kind of kernel that some graphs are planned for.
#[derive(Clone, Copy)]
pub enum Reader {
    /// A map with one output, whose kernel can take in reductions of its rows, a product or transforms.
    Map,
    /// Any other whose outputs all depend on every input.
    One(Form),
    /// One that has unrelated outputs, or effects of its own.
    Many(Form),
}

impl Reader {
    pub fn of(form: Form, outputs: usize) -> Reader {
        match (form, outputs) {
            (Form::Map, 1) => Reader::Map,
            (_, 0 | 1) => Reader::One(form),
            _ => Reader::Many(form),
        }
    }
}

/// Whether two reductions take the very same array or expression, and so have the same late errors.
fn have_one_input(both: [&Recipe; 2]) -> bool {
    let [a, b] = both.map(|recipe| recipe.reduction().map(|it| Arc::as_ptr(&it.1.args()[0])));
    a == b
}

impl Planner<'_> {
    /// Plans the roots of a job that keeps its shape and its outputs.
    pub fn roots(&mut self, roots: &[&Graph], shape: &[usize], reader: Reader) -> Args {
        if let ([root], Reader::Map) = (roots, reader)
            && root.is_lazy()
            && let Some(root) = self
                .along_rows(root, shape)
                .or_else(|| self.after_product(root, shape))
                .or_else(|| self.after_transforms(root, shape))
        {
            return few![root];
        }
        let reduces = matches!(reader, Reader::One(Form::Reduce) | Reader::Many(Form::Reduce));
        let may_fault = !matches!(reader, Reader::Many(_)) && !shape.contains(&0);
        self.inline(roots, Setting { reduces, may_fault })
    }

    /// Plans a map with one output.
    pub fn map(&mut self, root: &Graph, place: Layout) -> Task {
        let reshaped =
            || self.once_a_row(root, &place).or_else(|| self.after_last_pass(root, &place));
        root.is_lazy().then(reshaped).flatten().unwrap_or_else(|| {
            let (roots, shape) =
                (self.roots(&[root], &place.shape, Reader::Map), place.shape.clone());
            Task { shape, roots, places: few![place], form: Form::Map, axes: Dims::new() }
        })
    }

    /// Plans a pending array, and those that can share its pass.
    pub fn array(&mut self, storage: &Arc<Storage>, recipe: &Arc<Recipe>) -> Work {
        let (mut arrays, all) =
            (few![(storage.clone(), recipe.clone())], Layout::contiguous(&recipe.shape));
        let tasks = match &recipe.method {
            Method::Map { stored: Some(graph), .. } => {
                few![self.map(graph, Layout::contiguous(graph.shape()))]
            }
            Method::Map { graph, .. } | Method::Small(graph) | Method::Transform(graph) => {
                few![self.map(graph, all)]
            }
            Method::Join { .. } if let Some(root) = self.join_in_one(recipe) => {
                let (shape, roots, places) = (all.shape.clone(), few![root], few![all]);
                few![Task { shape, roots, places, form: Form::Map, axes: Dims::new() }]
            }
            Method::Join { axis, parts } => self.join(all, *axis, parts),
            Method::Updates(_) => unreachable!("they are planned one by one"),
            Method::Reduce { fold, axes } => {
                let own = || Node::array(recipe.dtype, storage.clone(), all.clone());
                let chained = recipe.is_chained().then(|| self.once_a_row(&own(), &all)).flatten();
                let chained = chained
                    .or_else(|| self.writes_out(recipe).then(|| self.written_out(&own()))?);
                few![chained.unwrap_or_else(|| {
                    self.add_siblings(&mut arrays);
                    let folds = Few::<_, 4>::from_iter(
                        arrays.iter().filter_map(|it| Some(it.1.reduction()?.1)),
                    );
                    let is_one = arrays.iter().all(|it| have_one_input([&it.1, recipe]));
                    let reader = if is_one { Reader::One } else { Reader::Many };
                    let roots = self.roots(&folds, fold.shape(), reader(Form::Reduce));
                    let places = few![fold.layout.clone().unbroadcast(); folds.len()];
                    let (shape, axes) = (fold.shape().into(), axes.clone());
                    let task = Task { shape, roots, places, form: Form::Reduce, axes };
                    by_components(self.device, &task).unwrap_or(task)
                })]
            }
        };
        arrays.iter().for_each(|array| self.blocked.push(address(&array.0)));
        Work { arrays, tasks }
    }

    /// The map that computes all of a pending reduction term by term, if there is one.
    fn written_out(&mut self, array: &Graph) -> Option<Task> {
        self.attempt(|planner| {
            let roots = planner.inline(&[array], Setting { reduces: false, may_fault: true });
            let (shape, places) = (array.shape().into(), few![array.layout.clone()]);
            (!roots[0].has_memory_of(array)).then_some(Task {
                shape,
                roots,
                places,
                form: Form::Map,
                axes: Dims::new(),
            })
        })
    }

    /// Adds the pending reductions of the same rows that read some of the same memory.
    fn add_siblings(&self, group: &mut Arrays) {
        fn rows(recipe: &Recipe) -> Option<(&[usize], &[usize])> {
            let (fold, node, axes) = recipe.reduction()?;
            fold.can_share().then_some((node.shape(), axes))
        }
        let first = group[0].1.clone();
        let (Some(own), mut ages) = (rows(&first), Few::<_, 8>::new()) else { return };
        for agenda::Waiting { storage, recipe, .. } in agenda::waiting(0) {
            ages.push(address(&storage));
            let is_apart = |(other, theirs): &(Arc<Storage>, Arc<Recipe>)| {
                !Arc::ptr_eq(other, &storage)
                    && !recipe.survey.reads(address(other))
                    && !theirs.survey.reads(address(&storage))
            };
            // A launch has one status for all its outputs.
            let joins = rows(&recipe) == Some(own)
                && (!(recipe.survey.is_in_doubt || first.survey.is_in_doubt)
                    || have_one_input([&recipe, &first]))
                && storage.device == *self.device
                && !(self.is_done(&storage)
                    || recipe.is_used()
                    || recipe.expands() && !first.expands())
                && recipe.survey.inputs.iter().any(|input| first.survey.reads(input.0))
                && group.iter().all(is_apart)
                // What waits for this pass cannot be part of it, or be read by it.
                && self.blocked.iter().all(|&it| it != address(&storage) && !recipe.survey.reads(it));
            if joins && group.len() < MOST_OUTPUTS {
                group.push((storage, recipe));
            }
        }
        // Whichever is needed first, the program is the same.
        let age =
            |member: &(Arc<Storage>, _)| ages.iter().position(|&other| other == address(&member.0));
        let older = group[1..].iter().filter(|member| age(member) < age(&group[0])).count();
        group[..=older].rotate_left(1);
    }

    /// One task for each part, or for several that are interleaved, which then fill whole cache lines.
    fn join(&mut self, all: Layout, axis: usize, parts: &[Graph]) -> Few<Task, 1> {
        let (mut places, mut start) = (Vec::new(), 0);
        for part in parts {
            let is_stacked = part.shape().len() < all.shape.len();
            let len = if is_stacked { 1 } else { part.shape()[axis] };
            let axes = (0..all.shape.len()).filter(|&other| !is_stacked || other != axis);
            places.push(all.narrow(axis, start..start + len).select_axes(axes));
            start += len;
        }
        let is_interleaved =
            all.strides[axis] == 1 && parts.len() == all.shape[axis] && parts.len() < all.len();
        if !is_interleaved {
            return parts.iter().zip(places).map(|(part, place)| self.map(part, place)).collect();
        }
        let task = |(parts, places): (&[Graph], &[Layout])| {
            let roots =
                self.inline(&Vec::from_iter(parts), Setting { reduces: false, may_fault: true });
            Task {
                shape: places[0].shape.clone(),
                roots,
                places: places.into(),
                form: Form::Map,
                axes: Dims::new(),
            }
        };
        parts.chunks(MOST_OUTPUTS).zip(places.chunks(MOST_OUTPUTS)).map(task).collect()
    }
}
