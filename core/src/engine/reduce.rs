//! Sets up a reduction: its axes, its result, and the operands that its fold needs.

use super::graph::Args;
use super::job::Job;
use super::pending::defer;
use super::recipe::Method;
use super::{Graph, Node};
use crate::error::{Error, Result};
use crate::few;
use crate::few::Few;
use crate::layout::Layout;
use crate::lower::{Fold, Form, Func};
use crate::order::sort_numbers;
use crate::shape::{Dims, Over};

/// A fold, with what users need to know it by.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub operation: &'static str,
    pub fold: Fold,
    /// What a mean or a variance takes from the count before it divides.
    pub ddof: f64,
}

impl Reduction {
    pub const fn new(operation: &'static str, fold: Fold) -> Reduction {
        Reduction { operation, fold, ddof: 0.0 }
    }

    #[track_caller]
    pub fn run(self, input: &Graph, over: Over) -> Result<Graph> {
        self.run_with(input, over, &[])
    }

    /// What the backend compiles for a fold of all of an input, if the fold needs no other operand.
    pub fn source(self, input: &Graph) -> Result<String> {
        let (device, shape, dtype) =
            (input.checked_device()?, input.shape(), self.fold.output(input.dtype));
        let (result, in_place) =
            (Node::allocate(device, dtype, &[])?, Layout::contiguous(&vec![1; shape.len()]));
        let args = few![input.clone()];
        let node = Node::operation(
            dtype,
            Some(device.clone()),
            in_place.broadcast(shape),
            Func::Fold(self.fold),
            args,
        );
        let (outputs, axes) =
            (&[(&**result.storage()?, &in_place)], &Vec::from_iter(0..shape.len()));
        Job { device, shape, roots: &[&node], outputs, form: Form::Reduce, axes }.source()
    }

    /// `functions` are those that [`Fold::Custom`] takes.
    #[track_caller]
    pub fn run_with(self, input: &Graph, over: Over, functions: &[Graph]) -> Result<Graph> {
        let Reduction { operation, fold, ddof } = self;
        let (device, shape) = (input.checked_device()?, input.shape());
        functions.iter().try_for_each(|function| input.check_beside(operation, function))?;
        let mut axes = over.checked(operation, shape)?;
        let count: usize = axes.iter().map(|&axis| shape[axis]).product();
        if count == 0 && !fold.takes_nothing() {
            let (shape, axes) = (shape.to_vec(), axes.to_vec());
            return Err(Error::EmptyReduction { operation, shape, axes });
        }

        let lengths = |reduced: bool| -> Dims {
            Few::from_fn(
                shape.len(),
                |axis| if axes.contains(&axis) == reduced { shape[axis] } else { 1 },
            )
        };
        let in_place = Layout::contiguous(&lengths(false));
        let mut result_shape = in_place.shape.copy();
        if !over.keep {
            let mut axis = 0..;
            result_shape.retain(|_| !axis.next().is_some_and(|axis| axes.contains(&axis)));
        }

        let extra = match fold {
            Fold::ArgMin | Fold::ArgMax => {
                Some(Node::ramp(device, Layout::contiguous(&lengths(true))))
            }
            Fold::Mean | Fold::Var | Fold::Std => {
                Some(Node::real_scalar(input.dtype, (count as f64 - ddof).max(0.0)))
            }
            _ => None,
        };
        let (dtype, mut args) = (fold.output(input.dtype), few![input.clone()]);
        Args::extend(&mut args, extra.into_iter().chain(functions.iter().cloned()));
        let node = Node::operation(
            dtype,
            Some(device.clone()),
            in_place.broadcast(shape),
            Func::Fold(fold),
            args,
        );
        // A device may refuse a user's code, which is an error of this call.
        if fold == Fold::Custom || input.layout.is_empty() {
            let result = Node::allocate(device, dtype, &result_shape)?;
            let outputs = &[(&**result.storage()?, &in_place)];
            Job { device, shape, roots: &[&node], outputs, form: Form::Reduce, axes: &axes }
                .run()?;
            return Ok(result);
        }
        sort_numbers(&mut axes, &Ord::cmp);
        defer(device, dtype, &result_shape, Method::Reduce { fold: node, axes })
    }
}
