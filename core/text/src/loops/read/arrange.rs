//! Nests statements in their loops, and gives each loop its bounds.

use rustc_hash::FxHashMap;

use super::reader::{MAX_SYMBOLS, Reader};
use super::statement::{Prelude, Statement};
use crate::loops::affine::{Affine, Symbol};
use crate::loops::nest::{
    Assign, BLOCK, Blocks, Loop, Mark, Name, Node, Purpose, Role, Subscript, Update,
};
use crate::loops::polyhedron::{project, simplify};
use crate::mistake::Result;

/// One pass over the statements.
struct Arranger<'r, 's> {
    reader: &'r mut Reader<'s>,
    /// The loops that are open, with no bodies, each with a number of its own.
    open: Vec<(Loop, usize)>,
    opened: usize,
    /// For each scalar temporary, the loops that were open where it was declared.
    births: FxHashMap<usize, Vec<(Symbol, usize)>>,
    /// For one that is used after some of those have ended: how many have not, and where.
    outlived: Vec<(usize, usize, Mark)>,
}

impl Reader<'_> {
    pub fn arrange(&mut self, mut statements: Vec<Statement>) -> Result<Vec<Node>> {
        self.keep_loops_of_temporaries(&mut statements);
        let symbols = self.nest.symbols.len();
        loop {
            let mut pass = Arranger {
                reader: self,
                open: Vec::new(),
                opened: 0,
                births: FxHashMap::default(),
                outlived: Vec::new(),
            };
            let nodes = pass.statements(&statements)?;
            let Arranger { births, outlived, .. } = pass;
            if outlived.is_empty() {
                return Ok(nodes);
            }
            self.nest.symbols.truncate(symbols);
            self.inames.truncate(symbols);
            for (array, kept, mark) in outlived {
                let ended = births[&array][kept..].iter().map(|each| each.0);
                self.give_subscripts(array, ended.collect(), mark, &mut statements)?;
            }
        }
    }

    /// Makes an array of a scalar temporary, with an element for each iteration of some loops.
    fn give_subscripts(
        &mut self,
        array: usize,
        loops: Vec<Symbol>,
        mark: Mark,
        statements: &mut [Statement],
    ) -> Result<()> {
        let from_start = |&var: &Symbol| {
            let mut bounds =
                project(&self.domain, &|symbol| symbol == var || self.nest.is_size(symbol))
                    .into_iter();
            bounds
                .find(|bound| bound.coefficient(var) == 1 && !self.nest.is_ragged(var))
                .map(Subscript::Affine)
        };
        let ended = || {
            self.nest.error_at(mark, |name| {
                format!("the loop that `{name}` is declared in has ended; give it a subscript")
            })
        };
        let subscripts: Vec<Subscript> =
            loops.iter().map(from_start).collect::<Option<_>>().ok_or_else(ended)?;
        let mut change = |assign: &mut Assign| {
            assign.declares &= assign.target.array != array;
            assign.guards.retain(|guard| guard.0 != array);
            assign
                .accesses_mut()
                .filter(|access| access.array == array)
                .for_each(|access| access.subscripts.clone_from(&subscripts));
        };
        statements.iter_mut().for_each(|statement| statement.each_assign(&mut change));
        self.inames.iter_mut().flat_map(|iname| &mut iname.assigns).for_each(change);
        (self.nest.arrays[array].rank, self.homes[array]) = (subscripts.len(), None);
        Ok(())
    }

    /// A loop has the bounds that the domain gives it in terms of the loops outside. Only where
    /// those leave a side open does it take what follows from the other loops' bounds, so an
    /// instruction still runs where its sum has no terms.
    fn new_loop(&self, var: Symbol, outer: &[Symbol]) -> Result<Loop> {
        let (iname, is_known) = (&self.inames[var], |symbol| {
            symbol == var || outer.contains(&symbol) || self.nest.is_size(symbol)
        });
        let name = iname.declared.expect("a loop is declared");
        if let Some(&missing) = iname.needs.iter().find(|need| !outer.contains(need)) {
            let missing = self.nest.name(missing);
            return Err(name.error(format!(
                "the bounds of `{name}` depend on `{missing}`, so it must be inside that loop"
            )));
        }
        let given =
            self.domain.iter().filter(|bound| bound.symbols().all(is_known)).chain(&iname.bounds);
        let mut bounds: Vec<Affine> = given.filter(|bound| bound.has(var)).cloned().collect();
        for (sign, side) in [(1, "lower"), (-1, "upper")] {
            let is_side = |bound: &Affine| bound.coefficient(var).signum() == sign;
            if !bounds.iter().any(is_side) {
                bounds.extend(project(&self.domain, &is_known).into_iter().filter(is_side));
            }
            if !bounds.iter().any(is_side) {
                return Err(name.error(format!("the loop `{name}` has no {side} bound")));
            }
        }
        Ok(Loop { var, bounds: simplify(bounds), body: Vec::new() })
    }
}

impl Arranger<'_, '_> {
    fn vars(&self) -> Vec<Symbol> {
        self.open.iter().map(|each| each.0.var).collect()
    }

    /// Puts statements inside the open loops, which they all run in. Neighbours share a loop as far
    /// as they can.
    fn statements(&mut self, mut rest: &[Statement]) -> Result<Vec<Node>> {
        let (mut nodes, outer, depth) = (Vec::new(), self.vars(), self.open.len());
        while let Some(first) = rest.first() {
            let inames = &self.reader.inames;
            let can_start = |var: Symbol, each: &Statement| {
                each.loops.contains(&var) && each.outer.get(depth).is_none_or(|own| own.0 == var)
            };
            let block = |each: &Statement| each.outer.get(depth).and_then(|own| own.1);
            let joins = |var: Symbol, next: &Statement| {
                let is_apart = block(first).is_none()
                    && [first, next].iter().any(|each| each.unshared.contains(&var));
                block(first) == block(next) && can_start(var, next) && !is_apart
            };
            let sharers =
                |&var: &Symbol| 1 + rest[1..].iter().take_while(|next| joins(var, next)).count();
            let must_wait =
                |var: Symbol| inames[var].needs.iter().any(|need| !outer.contains(need));
            let left = first
                .loops
                .iter()
                .copied()
                .filter(|var| !outer.contains(var) && can_start(*var, first));
            let Some(var) =
                left.min_by_key(|var| (must_wait(*var), std::cmp::Reverse(sharers(var)), *var))
            else {
                nodes.extend(self.instruction(first)?);
                rest = &rest[1..];
                continue;
            };
            let inside = rest.split_off(..sharers(&var)).expect("that many were counted");
            if inside.iter().any(|each| each.barrier.is_none()) {
                let node = self.in_loop(var, &mut |this| this.statements(inside))?;
                if let Some(barrier) =
                    inside.iter().find_map(|each| each.barrier).filter(|_| self.outlived.is_empty())
                {
                    self.reader.check_barrier(
                        &node,
                        &Vec::from_iter(self.open.iter().map(|each| &each.0)),
                        var,
                        barrier,
                    )?;
                }
                nodes.push(node);
            }
        }
        Ok(nodes)
    }

    /// A loop around what `body` gives, after its limits and with its filters.
    fn in_loop(
        &mut self,
        var: Symbol,
        body: &mut dyn FnMut(&mut Self) -> Result<Vec<Node>>,
    ) -> Result<Node> {
        let limits = self.reader.inames[var].assigns.clone();
        let mut nodes: Vec<Node> = limits.into_iter().map(|limit| self.assign(limit)).collect();
        self.opened += 1;
        self.open.push((self.reader.new_loop(var, &self.vars())?, self.opened));
        let filters: Vec<Node> =
            self.filters(var).map(|filter| Node::Assign(filter.clone())).collect();
        let body = [filters, body(self)?].concat();
        let each = Node::Loop(Loop { body, ..self.open.pop().expect("it was opened").0 });
        if nodes.is_empty() {
            return Ok(each);
        }
        nodes.push(each);
        Ok(Node::Block(nodes))
    }

    /// The filters of a loop whose other loops are all open.
    fn filters(&self, var: Symbol) -> impl Iterator<Item = &Assign> {
        let open = self.vars();
        let applies = move |loops: &[Symbol]| {
            loops.contains(&var) && loops.iter().all(|each| open.contains(each))
        };
        self.reader.filters.iter().filter(move |filter| applies(&filter.0)).map(|filter| &filter.1)
    }

    /// Notes the temporary that an assignment declares, and any that it uses after their loops.
    fn assign(&mut self, assign: Assign) -> Node {
        let open: Vec<(Symbol, usize)> =
            self.open.iter().map(|each| (each.0.var, each.1)).collect();
        if assign.declares && self.reader.homes[assign.target.array].is_some() {
            self.births.insert(assign.target.array, open.clone());
        }
        for access in assign.accesses() {
            let Some(birth) = self.births.get(&access.array) else { continue };
            let kept = birth.iter().zip(&open).take_while(|(a, b)| a == b).count();
            match self.outlived.iter_mut().find(|known| known.0 == access.array) {
                Some(known) => known.1 = known.1.min(kept),
                None => self.outlived.extend((kept < birth.len()).then_some((
                    access.array,
                    kept,
                    access.mark,
                ))),
            }
        }
        Node::Assign(assign)
    }

    fn instruction(&mut self, statement: &Statement) -> Result<Vec<Node>> {
        let (mut totals, mut nodes) = (Vec::new(), Vec::new());
        for prelude in &statement.preludes {
            match self.total(prelude)? {
                Some(total) => totals.push(total),
                None => nodes.extend(self.prelude(prelude)?),
            }
        }
        nodes.extend(statement.assigns.iter().map(|assign| self.assign(assign.clone())));
        totals.extend(if nodes.len() > 1 { Some(Node::Block(nodes)) } else { nodes.pop() });
        Ok(totals)
    }

    fn prelude(&mut self, prelude: &Prelude) -> Result<Vec<Node>> {
        let (starts, loops, inner, steps) = match prelude {
            Prelude::Reduction { starts, loops, inner, steps } => (starts, loops, inner, steps),
            Prelude::Value(assign) => return Ok(vec![self.assign(assign.clone())]),
        };
        let mut grouping = Blocks::Single;
        let body = self.in_loops(loops, &mut |this| {
            let own = &this.open[this.open.len() - loops.len()..];
            let has_filter = loops.iter().any(|&var| this.filters(var).next().is_some());
            grouping = blocks(&Vec::from_iter(own.iter().map(|each| &each.0)), has_filter);
            let mut body = Vec::new();
            inner
                .iter()
                .try_for_each(|prelude| this.prelude(prelude).map(|nodes| body.extend(nodes)))?;
            body.extend(
                steps
                    .iter()
                    .map(|step| this.assign(Assign { blocks: grouping.clone(), ..step.clone() })),
            );
            Ok(body)
        })?;
        let starts = starts
            .iter()
            .map(|start| self.assign(Assign { blocks: grouping.clone(), ..start.clone() }));
        Ok(starts.chain(body).collect())
    }

    fn in_loops(
        &mut self,
        loops: &[Symbol],
        body: &mut dyn FnMut(&mut Self) -> Result<Vec<Node>>,
    ) -> Result<Vec<Node>> {
        match loops {
            [] => body(self),
            [var, rest @ ..] => {
                Ok(vec![self.in_loop(*var, &mut |this| this.in_loops(rest, body))?])
            }
        }
    }

    /// A reduction that stands in no loop and no branch, as a launch of its own. It gets copies of
    /// its loops, so that no transformation reaches them.
    fn total(&mut self, prelude: &Prelude) -> Result<Option<Node>> {
        let Prelude::Reduction { starts, loops, .. } = prelude else { return Ok(None) };
        let (&[Assign { ref target, update: Update::Neutral(op), .. }], nest) =
            (&starts[..], &self.reader.nest)
        else {
            return Ok(None);
        };
        let has_room = (1..=MAX_SYMBOLS - nest.symbols.len()).contains(&loops.len());
        if !self.open.is_empty()
            || !target.conditions.is_empty()
            || !has_room
            || loops.iter().any(|&var| nest.is_ragged(var))
        {
            return Ok(None);
        }
        let (mut node, mut copies) = (Node::Block(self.prelude(prelude)?), Vec::new());
        for &var in loops {
            let at = self.reader.inames[var].declared.expect("a loop is declared");
            let copy = self.reader.push_symbol(Name::new(String::new(), Role::Loop(None)), at)?;
            node.rewrite(&mut |affine| *affine = affine.substitute(var, &Affine::of(copy)));
            make_total(&mut node, target.array, (var, copy));
            copies.push(copy);
        }
        self.reader.nest.arrays[target.array].purpose = Purpose::Total(op, copies);
        Ok(Some(node))
    }
}

/// Gives a loop its copy's symbol. Each work-item has one term of the total, and so one block.
fn make_total(node: &mut Node, total: usize, (var, copy): (Symbol, Symbol)) {
    node.children_mut().iter_mut().for_each(|child| make_total(child, total, (var, copy)));
    match node {
        Node::Loop(each) if each.var == var => each.var = copy,
        Node::Assign(assign) if assign.target.array == total => assign.blocks = Blocks::Single,
        _ => {}
    }
}

/// How a sum over these loops is cut into blocks.
fn blocks(loops: &[&Loop], has_filter: bool) -> Blocks {
    fn side(each: &Loop, sign: i128) -> impl Iterator<Item = &Affine> {
        each.bounds.iter().filter(move |bound| bound.coefficient(each.var).signum() == sign)
    }
    let most_iterations = |each: &Loop| {
        let widths =
            side(each, 1).flat_map(|low| side(each, -1).map(|up| low.clone() + up.clone()));
        widths.filter(|width| width.terms.is_empty()).map(|width| width.constant.max(0) + 1).min()
    };
    let terms = loops.iter().try_fold(1i128, |all, each| all.checked_mul(most_iterations(each)?));
    if terms.is_some_and(|terms| terms <= BLOCK) {
        return Blocks::Single;
    }
    match (loops, &side(loops[0], 1).collect::<Vec<_>>()[..]) {
        ([only], &[lower]) if lower.coefficient(only.var) == 1 && !has_filter => {
            Blocks::Numbered(lower.clone())
        }
        _ => Blocks::Counted,
    }
}
