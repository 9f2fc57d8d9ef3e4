//! Decides, for each pending array and each expression that is viewed, whether to inline it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::planner::{Planner, Reason};
use crate::device::DeviceKind;
use crate::dtype::Literal;
use crate::engine::budget::Budget;
use crate::engine::graph::{Args, DEAR, Graph, Kind, Node, shape_only};
use crate::engine::moved;
use crate::engine::recipe::{Method, Recipe, Survey, address, is_wasteful};
use crate::engine::reindex::{Stretch, reindex};
use crate::engine::seams::is_before;
use crate::engine::walk::{Notes, nodes, rewrite};
use crate::few;
use crate::few::Few;
use crate::geometry::FILLING;
use crate::ir::Rule;
use crate::layout::Layout;
use crate::lower::Func;
use crate::shape::{Dims, product};

/// The kernels that may compute a cheap pending array for themselves, before it is stored after all.
const MOST_USES: usize = 8;

/// The most parts of a joined array that is inlined. Each element computes them all.
const MOST_PARTS: usize = 4;

/// The bytes of a run through all the parts of a joined array, from which a GPU stores each part by itself.
const SHORT_RUN: usize = 1024;

/// The longest reduction that is written out wherever it is read.
const SHORT: usize = 4;

/// With fewer results than this, it must not cost more than so many operations, which take as long to plan
/// as a launch does.
const FEW: usize = 1 << 12;
const PLANNED: usize = 48;

/// The fewest results that pay for planning each term of a longer one.
const LEAST_WRITTEN_OUT: usize = 1 << 16;

/// The kind of kernel that is planned.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub reduces: bool,
    /// Whether a late error would reach nothing but what is computed from every input.
    pub may_fault: bool,
}

/// The views that a graph has of one array or expression.
#[derive(Default)]
struct Source<'g> {
    views: Few<&'g Layout, 4>,
    /// Their elements, in all.
    total: usize,
    /// What its views are taken from, once that is decided.
    planned: Option<Result<Graph, Reason>>,
}

impl<'g> Source<'g> {
    fn add(&mut self, view: &'g Layout) {
        if !self.views.iter().rev().take(64).any(|&other| other == view) {
            self.views.push(view);
            self.total = self.total.saturating_add(view.len());
        }
    }

    /// Whether `len` elements may be computed where they are read, at some cost for each.
    fn judge(
        &self,
        len: usize,
        cost: usize,
        survey: &Survey,
        may_fault: bool,
    ) -> Result<(), Reason> {
        if survey.is_too_large {
            Err(Reason::Large)
        } else if survey.can_fault && !(may_fault && self.views.iter().any(|view| view.covers(len)))
        {
            Err(Reason::MayFail)
        } else if is_wasteful(cost, len, self.total) {
            Err(Reason::Repeated)
        } else {
            Ok(())
        }
    }
}

/// What identifies the thing that a node is a view of, if the planner must look at that.
fn source_of(node: &Node) -> Option<usize> {
    match &node.kind {
        Kind::Viewed(args) => Some(Arc::as_ptr(&args[0]).addr()),
        Kind::View(view) if view.storage.is_pending() => Some(address(&view.storage)),
        _ => None,
    }
}

impl Planner<'_> {
    /// Graphs of the same values, which can run once the arrays that come first are computed.
    pub(super) fn inline(&mut self, roots: &[&Graph], setting: Setting) -> Args {
        if !roots.iter().any(|root| root.is_lazy()) {
            return roots.iter().map(|&root| root.clone()).collect();
        }
        match moved::with_copies(roots) {
            Some(roots) => self.inline_lazy(&Vec::from_iter(&roots), setting),
            None => self.inline_lazy(roots, setting),
        }
    }

    fn inline_lazy(&mut self, roots: &[&Graph], setting: Setting) -> Args {
        let mut sources = Notes::<Source<'_>, 4>::new();
        for node in nodes(roots.iter().copied(), Node::is_lazy) {
            if let Some(source) = source_of(node).filter(|_| !node.is_all_of_a_small_view()) {
                if sources.get(source).is_none() {
                    sources.add(source, Source::default());
                }
                sources.get(source).into_iter().for_each(|source| source.add(&node.layout));
            }
        }
        // The operands that have been stored, each beside itself, which keeps its address its own.
        let mut stored = FxHashMap::<*const Node, [Graph; 2]>::default();
        let mut change = |node: &Graph, mut args: Args| {
            Some(match (source_of(node).and_then(|source| sources.get(source)), &args[..]) {
                (Some(source), [operand]) => {
                    self.view_of_expression(node, operand, source, setting)
                }
                (Some(source), _) => self.view_of_pending(node, source, setting),
                (None, []) => match self.recipe_of(node).as_deref() {
                    Some(Recipe { method: Method::Small(view), .. }) => view.clone(),
                    _ => node.clone(),
                },
                (None, _) => {
                    for arg in args.iter_mut().filter(|arg| arg.is_wasted_in(&node.layout)) {
                        let store =
                            || [arg.clone(), self.store(arg, arg.shape(), Reason::Repeated)];
                        *arg = stored.entry(Arc::as_ptr(arg)).or_insert_with(store)[1].clone();
                    }
                    node.with_args(args)
                }
            })
        };
        rewrite(roots, Node::is_lazy, &mut change).expect("every node has a plan")
    }

    fn view_of_expression(
        &mut self,
        node: &Node,
        operand: &Graph,
        source: &mut Source<'_>,
        setting: Setting,
    ) -> Graph {
        let (shape, len) = (node.args()[0].shape(), node.args()[0].layout.len());
        if node.layout.is_empty() {
            let zero =
                Kind::Scalar(node.dtype.prims().map(|ty| Literal::from_bits(ty, 0)).collect());
            return Node::leaf(node.dtype, node.device.clone(), shape_only(Dims::new()), zero);
        }
        let planned = source.planned.clone().unwrap_or_else(|| {
            let survey = Survey::of(self.device, [operand]);
            source.judge(len, survey.cost, &survey, setting.may_fault).map(|()| operand.clone())
        });
        source.planned = Some(planned.clone());
        planned
            .and_then(|whole| reindex(&whole, shape, &node.layout).ok_or(Reason::Shape))
            .unwrap_or_else(|reason| {
                let array = self.store(operand, shape, reason);
                source.planned = Some(Ok(array.clone()));
                array.view(node.layout.clone())
            })
    }

    fn view_of_pending(
        &mut self,
        node: &Graph,
        source: &mut Source<'_>,
        setting: Setting,
    ) -> Graph {
        let Some(recipe) = self.recipe_of(node) else { return node.clone() };
        if node.dtype != recipe.dtype || node.layout.is_empty() {
            return self.wait_for(node, Reason::Shape);
        }
        let mut reason = Reason::Shape;
        let inlined = self.attempt(|planner| {
            let whole =
                source.planned.clone().unwrap_or_else(|| planner.whole(&recipe, source, setting));
            let whole = whole.inspect_err(|&why| reason = why).ok()?;
            let view = match recipe.reduction() {
                Some(_) => unrolled(&recipe, &whole, &node.layout)?,
                None => reindex(&whole, &recipe.shape, &node.layout)?,
            };
            // Cutting it up again would store more than the array itself.
            let budget = Budget::new(planner.device, node.shape().len().max(2), 3);
            if recipe.reduction().is_some()
                && !budget.covers(budget.measure(std::slice::from_ref(&view)))
            {
                reason = Reason::Large;
                return None;
            }
            Some((whole, view))
        });
        let (whole, view) = inlined.unzip();
        source.planned = Some(whole.ok_or(reason));
        view.unwrap_or_else(|| self.wait_for(node, reason))
    }

    /// Whether a reduction is quicker as a map of its terms. The CPU backend then gathers each operand
    /// once, and keeps the sums in registers.
    pub(super) fn writes_out(&self, recipe: &Recipe) -> bool {
        self.device.info().kind == DeviceKind::Host
            && recipe.expands()
            && recipe.len() >= LEAST_WRITTEN_OUT
    }

    /// The planned graph of all of a pending array, or of the input of its reduction.
    fn whole(
        &mut self,
        recipe: &Arc<Recipe>,
        source: &Source<'_>,
        setting: Setting,
    ) -> Result<Graph, Reason> {
        let (survey, count) = (&recipe.survey, recipe.row_len);
        match &recipe.method {
            Method::Small(view) => return Ok(view.clone()),
            Method::Transform(_) => return Err(Reason::Transform),
            Method::Updates(_) => return Err(Reason::Reused),
            _ if recipe.product().is_some() => return Err(Reason::Product),
            _ => {}
        }
        let expands = recipe.expands();
        let cost = survey.cost.saturating_mul(count);
        let is_short = (1..=SHORT).contains(&count) && (cost <= PLANNED || recipe.len() >= FEW);
        if recipe.reduction().is_some()
            && !is_short
            && !((setting.reduces || self.writes_out(recipe)) && expands && count > 0)
        {
            return Err(Reason::Reduction);
        }
        let most_uses = match (cost < DEAR, recipe.shrinks) {
            _ if expands => MOST_USES,
            (true, false) => MOST_USES,
            // Storing it would read its inputs a second time too.
            (true, true) if recipe.reduction().is_none() => 2,
            _ => 1,
        };
        if recipe.uses.load(Relaxed) >= most_uses {
            return Err(Reason::Reused);
        }
        source.judge(recipe.len(), cost, survey, setting.may_fault)?;
        // What it reads is then read only in part, unless it is read whole.
        let is_whole = source.views.iter().any(|view| view.covers(recipe.len()));
        let setting = Setting { may_fault: setting.may_fault && is_whole, ..setting };
        let whole = match &recipe.method {
            Method::Map { graph, .. } => self.inline(&[graph], setting).remove(0),
            Method::Small(_) | Method::Transform(_) | Method::Updates(_) => {
                unreachable!("those were settled above")
            }
            Method::Reduce { fold, .. } => self.inline(&[&fold.args()[0]], setting).remove(0),
            Method::Join { parts, .. } if parts.len() > MOST_PARTS => return Err(Reason::Large),
            Method::Join { .. } if survey.cost >= DEAR => return Err(Reason::Repeated),
            Method::Join { axis, parts } => {
                self.joined(recipe, *axis, parts, setting).ok_or(Reason::Shape)?
            }
        };
        self.inlined.push(recipe.clone());
        Ok(whole)
    }

    /// All of a join as one graph, if its parts would each write a few bytes here and there on a GPU.
    pub(super) fn join_in_one(&mut self, recipe: &Recipe) -> Option<Graph> {
        let Method::Join { axis, parts } = &recipe.method else { return None };
        let runs = product(&recipe.shape[..*axis]);
        let pays = self.device.runs_side_by_side()
            && (2..=MOST_PARTS).contains(&parts.len())
            && recipe.survey.cost < DEAR
            && recipe.len() >= FILLING
            && recipe.len() > runs * parts.len()
            && recipe.bytes() < runs * SHORT_RUN;
        let setting = Setting { reduces: false, may_fault: true };
        pays.then(|| self.attempt(|planner| planner.joined(recipe, *axis, parts, setting)))?
    }

    /// Stretches each part over the whole axis, and chooses among them by the coordinate.
    fn joined(
        &mut self,
        recipe: &Recipe,
        axis: usize,
        parts: &[Graph],
        setting: Setting,
    ) -> Option<Graph> {
        let (planned, count) = (self.inline(&Vec::from_iter(parts), setting), recipe.shape[axis]);
        let mut along: Dims = few![1; recipe.shape.len()];
        along[axis] = count;
        let (mut start, mut whole) = (0, None);
        for (part, planned) in parts.iter().zip(planned) {
            let mut shape = Dims::from_slice(part.shape());
            if shape.len() < recipe.shape.len() {
                shape.insert(axis, 1);
            }
            let (len, first) = (shape[axis], -(start as isize));
            let mut part = reindex(&planned, part.shape(), &Layout::contiguous(&shape))?;
            part = Stretch::new(axis, Rule::Edge, len, count, first).apply(&part, &shape)?;
            if let Some(earlier) = whole {
                // A late error of any part reaches every view of the whole.
                let can_be_dropped = !recipe.survey.is_in_doubt;
                let args = few![
                    is_before(self.device, &along, [axis, start], can_be_dropped),
                    earlier,
                    part
                ];
                let (device, layout) = (self.device.clone(), shape_only(recipe.shape.clone()));
                part = Node::operation(recipe.dtype, Some(device), layout, Func::Select, args);
            }
            (whole, start) = (Some(part), start + len);
        }
        whole
    }
}

/// A view of a short reduction, as one operation on a view of its planned input for each element.
fn unrolled(recipe: &Recipe, input: &Graph, view: &Layout) -> Option<Graph> {
    let (fold, node, axes) = recipe.reduction()?;
    let all = Layout::contiguous(node.shape());
    let [kept, row] = [false, true].map(|is_reduced| {
        all.select_axes((0..all.shape.len()).filter(|axis| axes.contains(axis) == is_reduced))
    });
    let (starts, mut args) = (kept.through(&kept.shape, view)?, Args::new());
    for k in 0..row.len() {
        let element =
            row.through(&row.shape, &Layout { offset: k as isize, ..Layout::contiguous(&[]) })?;
        args.push(reindex(
            input,
            node.shape(),
            &Layout { offset: starts.offset + element.offset, ..starts.clone() },
        )?);
    }
    args.extend(
        node.args()[1..].iter().filter(|extra| matches!(extra.kind, Kind::Scalar(_))).cloned(),
    );
    let (func, layout) =
        (Func::Unrolled(fold, row.len() as u16), shape_only(view.clone().unbroadcast().shape));
    Some(Node::operation(node.dtype, node.device.clone(), layout, func, args))
}
