//! What one instruction computes, and in which loops.

use crate::loops::affine::Symbol;
use crate::loops::nest::{Assign, Mark};

/// An instruction that has no place in the nest yet.
#[derive(Default)]
pub(super) struct Statement {
    /// The outermost of its loops, in order. One of a `for` block has a number, and is shared only
    /// with statements that have the same.
    pub outer: Vec<(Symbol, Option<usize>)>,
    /// All the loops that it runs in, and those that it shares with no neighbour.
    pub loops: Vec<Symbol>,
    pub unshared: Vec<Symbol>,
    pub preludes: Vec<Prelude>,
    pub assigns: Vec<Assign>,
    /// Present if it is a barrier, which has no assignment.
    pub barrier: Option<Mark>,
}

impl Statement {
    /// Visits each assignment, those of its preludes too.
    pub fn each_assign(&mut self, visit: &mut dyn FnMut(&mut Assign)) {
        self.preludes.iter_mut().for_each(|prelude| prelude.each_assign(visit));
        self.assigns.iter_mut().for_each(visit);
    }
}

/// Something that an instruction has computed first, into temporaries.
pub(super) enum Prelude {
    /// The test of a branch that has a reduction in it, or one of several values.
    Value(Assign),
    /// `starts` declare the temporaries, and `steps` update them in each iteration of `loops`, after `inner`.
    Reduction { starts: Vec<Assign>, loops: Vec<Symbol>, inner: Vec<Prelude>, steps: Vec<Assign> },
}

impl Prelude {
    pub fn each_assign(&mut self, visit: &mut dyn FnMut(&mut Assign)) {
        match self {
            Prelude::Value(assign) => visit(assign),
            Prelude::Reduction { starts, inner, steps, .. } => {
                inner.iter_mut().for_each(|prelude| prelude.each_assign(visit));
                starts.iter_mut().chain(steps).for_each(visit);
            }
        }
    }
}
