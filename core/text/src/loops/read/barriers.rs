//! What a barrier means where nothing says which loops are parallel.
//!
//! It ends the loops that its neighbours share, so that all which comes before it is done first. A
//! loop goes on across it if its iterations cannot run at once, as those of a time loop cannot.

use clarray_core::order::sort_by;

use super::reader::Reader;
use super::statement::Statement;
use crate::loops::affine::Symbol;
use crate::loops::dependence::Region;
use crate::loops::nest::{Access, Assign, Loop, Mark, Node, Subscript, Term};
use crate::mistake::Result;

impl Reader<'_> {
    /// Whether every iteration of a loop writes the same elements.
    fn repeats_in(&self, assign: &Assign, var: Symbol) -> bool {
        // For each term, whether it changes with the loop.
        let mut varies: Vec<bool> = Vec::new();
        let moves = |access: &Access, varies: &[bool]| {
            let is_own = self.homes[access.array].as_ref().is_some_and(|home| home.contains(&var));
            is_own
                || access.subscripts.iter().any(|subscript| match subscript {
                    Subscript::Affine(index) => index.has(var),
                    &Subscript::Computed(term) => varies[term],
                })
        };
        for (term, _) in &assign.terms {
            varies.push(match term {
                Term::Index(index) => index.has(var),
                Term::Read(access) => moves(access, &varies),
                _ => term.clone().operands_mut().into_iter().any(|operand| varies[*operand]),
            });
        }
        !moves(&assign.target, &varies)
    }

    /// Ends the loops of a `for` block at each barrier, if it has no loop inside that could be the
    /// parallel one.
    pub fn cut_at_barriers(
        &self,
        inside: &mut [Statement],
        outer: &[(Symbol, Option<usize>)],
        block: usize,
    ) {
        if inside.iter().all(|each| each.barrier.is_none())
            || inside.iter().any(|each| each.loops.len() > outer.len())
        {
            return;
        }
        let first = outer.iter().rposition(|each| each.1 != Some(block)).map_or(0, |last| last + 1);
        let is_cut = |var| {
            !inside.iter().flat_map(|each| &each.assigns).any(|assign| self.repeats_in(assign, var))
        };
        let mut own: Vec<(bool, Symbol)> =
            outer[first..].iter().map(|each| (is_cut(each.0), each.0)).collect();
        sort_by(&mut own, |a, b| a.0.cmp(&b.0));
        for statement in inside {
            let is_barrier = statement.barrier.is_some();
            let loops = own.iter().filter(|(is_cut, _)| !(is_barrier && *is_cut));
            statement.outer.truncate(first);
            statement.outer.extend(loops.map(|&(_, var)| (var, Some(block))));
            statement.loops = statement.outer.iter().map(|each| each.0).collect();
        }
    }

    /// Puts each barrier in the loops of its neighbours in which a temporary is used again and again.
    pub fn keep_loops_of_temporaries(&self, statements: &mut [Statement]) {
        for at in 1..statements.len() {
            let (before, [barrier @ Statement { barrier: Some(_), .. }, after @ ..]) =
                statements.split_at_mut(at)
            else {
                continue;
            };
            let next = after.iter().find(|each| each.barrier.is_none());
            for &var in next.iter().flat_map(|next| &next.loops) {
                let sharers = before.iter().rev().take_while(|each| each.loops.contains(&var));
                let is_reused = |assign: &Assign| {
                    self.nest.arrays[assign.target.array].is_temporary
                        && self.repeats_in(assign, var)
                };
                if !barrier.loops.contains(&var)
                    && sharers.flat_map(|each| &each.assigns).any(is_reused)
                {
                    barrier.loops.push(var);
                }
            }
        }
    }

    /// Refuses a loop around a barrier if it may be a parallel one, and would then give another answer.
    pub fn check_barrier(
        &self,
        node: &Node,
        outer: &[&Loop],
        var: Symbol,
        barrier: Mark,
    ) -> Result<()> {
        let is_parallel =
            |node: &Node| Region::new(&self.nest, outer, node).check_parallel(var).is_ok();
        let sites = node.sites();
        let is_private =
            |array| sites.iter().any(|site| site.0.declares && site.0.target.array == array);
        let mut alone =
            sites.iter().filter(|site| !is_private(site.0.target.array)).map(|(assign, loops)| {
                let around = |node, each: &&Loop| {
                    Node::Loop(Loop {
                        var: each.var,
                        bounds: each.bounds.clone(),
                        body: vec![node],
                    })
                };
                loops.iter().rev().fold(Node::Assign(Assign::clone(assign)), around)
            });
        if is_parallel(node) || !alone.all(|node| is_parallel(&node)) {
            return Ok(());
        }
        let name = self.nest.name(var);
        let reason = format!(
            "the answer depends on whether `{name}` is parallel around this barrier; if it is, end the \
             loop here and start it again, and if it runs in order, leave the barrier out"
        );
        Err(self.nest.error_at(barrier, |_| reason).into())
    }
}
