//! From Loopy's notation to a nest: which loops each instruction runs in, and their bounds.

mod reader;
mod terms;

use bumpalo::Bump;
use clarray_core::dtype::{DType, Prim};
use clarray_core::error::invalid;

use super::affine::{Affine, Symbol};
use super::nest::{Access, Assign, BLOCK, Blocks, Loop, Nest, Node, Role, Update};
use super::polyhedron::{project, simplify, zero};
use crate::mistake::Result;
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::loops::{Domain, Instruction, Line};
use crate::syntax::{Parser, Span, on_deep_stack, primitive};

pub(super) use reader::MAX_SYMBOLS;
use reader::Reader;
use terms::{Converter, Prelude};

pub(super) fn read(domain: &str, instructions: &str) -> Result<Nest> {
    on_deep_stack(|| {
        let arena = Bump::new();
        let mut parser = Parser::new(&arena, []);
        let (domains, lines) = (parser.domains(domain)?, parser.instructions(instructions)?);
        let mut reader = Reader::default();
        reader.nest.text = instructions.into();
        reader.domains(&domains)?;
        let statements = reader.lines(&lines)?;
        if statements.is_empty() {
            return Err(invalid("parse", "a loop kernel needs an instruction".into()).into());
        }
        reader.nest.body = reader.arrange(&statements, &[], &mut Vec::new())?;
        Ok(reader.nest)
    })
}

/// An instruction that has no place in the nest yet.
struct Statement {
    /// The loops that it runs in, those of `for` blocks first.
    loops: Vec<Symbol>,
    /// For each of those blocks, the number of its line.
    blocks: Vec<usize>,
    preludes: Vec<Prelude>,
    assign: Assign,
}

impl<'s> Reader<'s> {
    fn domains(&mut self, domains: &[Domain<'s>]) -> Result<()> {
        for &name in domains.iter().flat_map(|domain| &domain.inames) {
            if self.nest.symbol(name.text()).is_some() {
                return Err(name.error(format!("the loop `{name}` is declared twice")));
            }
            self.add_symbol(name, Role::Loop(None))?;
            self.inames.push(name);
        }
        for (left, operator, right) in domains.iter().flat_map(|domain| &domain.bounds) {
            let gap = self.bound(right)? - self.bound(left)?;
            match operator.text() {
                "<" => self.domain.push(gap + -1),
                "<=" => self.domain.push(gap),
                ">" => self.domain.push(-gap + -1),
                ">=" => self.domain.push(-gap),
                _ => self.domain.extend(zero(gap)),
            }
        }
        Ok(())
    }

    fn bound(&mut self, side: &Expr<'s>) -> Result<Affine> {
        self.affine(side).map_err(|at| {
            at.error(format!(
                "this bound is not affine at `{at}`: it may only add up loops and sizes, each \
                 times a whole number, with no number beyond 2^48"
            ))
        })?
    }

    fn lines(&mut self, lines: &[Line<'s>]) -> Result<Vec<Statement>> {
        let (mut statements, mut blocks) = (Vec::new(), Vec::<(usize, &Vec<Span<'s>>)>::new());
        for (number, line) in lines.iter().enumerate() {
            match line {
                Line::For(names) => blocks.push((number, names)),
                Line::End(at) => {
                    blocks.pop().ok_or_else(|| at.error("this `end` has no `for`"))?;
                }
                Line::Instruction(instruction) => {
                    let (mut loops, mut numbers) = (Vec::new(), Vec::new());
                    for &(number, names) in &blocks {
                        for &name in names {
                            if loops.contains(&self.iname(name)?) {
                                return Err(name.error(format!("this is already inside `{name}`")));
                            }
                            loops.push(self.iname(name)?);
                            numbers.push(number);
                        }
                    }
                    statements.push(self.statement(instruction, loops, numbers)?);
                }
            }
        }
        blocks
            .pop()
            .map_or(Ok(statements), |(_, names)| Err(names[0].error("this `for` has no `end`")))
    }

    fn statement(
        &mut self,
        instruction: &Instruction<'s>,
        mut loops: Vec<Symbol>,
        blocks: Vec<usize>,
    ) -> Result<Statement> {
        let at = instruction.assignment.span;
        let ExprKind::Assign(operator, [left, right]) = instruction.assignment.kind else {
            return Err(at.error("an instruction is an assignment, such as `out[i] = a[i]`"));
        };
        self.options(instruction, &mut loops)?;
        let mut converter = Converter::new(self, loops);
        let target = converter.target(left, instruction.declares.is_some())?;
        let value = converter.value(&target, operator.map(|operator| (operator, at)), right)?;
        let (terms, preludes, loops) = converter.finish(at)?;

        let datum = &mut self.nest.arrays[target.array];
        datum.is_written = true;
        let declares = instruction.declares.is_some() && datum.rank == 0;
        if let Some(Some(name)) = instruction.declares {
            datum.dtype = Some(dtype(name)?);
        }
        self.homes[target.array] =
            self.homes[target.array].take().or(declares.then(|| loops.clone()));
        let assign = Assign::new(target, declares, Update::To(value), terms);
        Ok(Statement { loops, blocks, preludes, assign })
    }

    /// Instructions run in the order of the text, so a dependency can only confirm that.
    fn options(&mut self, instruction: &Instruction<'s>, loops: &mut Vec<Symbol>) -> Result<()> {
        for (option, values) in &instruction.options {
            for &value in values {
                match option.text() {
                    "id" => self.ids.push(value.text()),
                    "dep" if self.ids.contains(&value.text()) => {}
                    "dep" => {
                        return Err(
                            value.error(format!("no earlier instruction has the id `{value}`"))
                        );
                    }
                    "inames" if loops.contains(&self.iname(value)?) => {}
                    "inames" => loops.push(self.iname(value)?),
                    _ => return Err(option.error("the options are `id`, `dep` and `inames`")),
                }
            }
        }
        Ok(())
    }

    /// Puts statements inside the loops `outer`, which they all run in. Neighbours share a loop
    /// as far as they can. `alive` has the temporaries that are in scope.
    fn arrange(
        &self,
        mut rest: &[Statement],
        outer: &[Symbol],
        alive: &mut Vec<usize>,
    ) -> Result<Vec<Node>> {
        let (mut nodes, depth, scope) = (Vec::new(), outer.len(), alive.len());
        while let Some(first) = rest.first() {
            let joins = |var: Symbol, next: &Statement| match (
                first.blocks.get(depth),
                next.blocks.get(depth),
            ) {
                (None, None) => next.loops.contains(&var),
                (own, other) => own == other,
            };
            let sharers = |&var: &Symbol| rest.iter().take_while(|next| joins(var, next)).count();
            let var = match first.blocks.get(depth) {
                Some(_) => Some(first.loops[depth]),
                None => {
                    let left = first.loops.iter().copied().filter(|var| !outer.contains(var));
                    left.min_by_key(|var| (std::cmp::Reverse(sharers(var)), *var))
                }
            };
            let Some(var) = var else {
                nodes.push(self.instruction(first, outer, alive)?);
                rest = &rest[1..];
                continue;
            };
            let inside = rest.split_off(..sharers(&var)).expect("that many were counted");
            let body = self.arrange(inside, &[outer, &[var]].concat(), alive)?;
            nodes.push(Node::Loop(Loop { body, ..self.new_loop(var, outer)? }));
        }
        alive.truncate(scope);
        Ok(nodes)
    }

    fn instruction(
        &self,
        statement: &Statement,
        outer: &[Symbol],
        alive: &mut Vec<usize>,
    ) -> Result<Node> {
        let assign = statement.assign.clone();
        alive.extend(assign.declares.then_some(assign.target.array));
        let mut nodes = self.preludes(&statement.preludes, outer)?;
        nodes.push(Node::Assign(assign));
        let node = if nodes.len() == 1 { nodes.remove(0) } else { Node::Block(nodes) };
        let is_gone =
            |access: &&Access| self.homes[access.array].is_some() && !alive.contains(&access.array);
        let gone =
            node.sites().iter().flat_map(|site| site.0.accesses()).find(is_gone).map(|a| a.mark);
        match gone {
            None => Ok(node),
            Some(mark) => Err(self
                .nest
                .error_at(mark, |name| {
                    format!("the loop that `{name}` is declared in has ended; give it a subscript")
                })
                .into()),
        }
    }

    fn preludes(&self, preludes: &[Prelude], outer: &[Symbol]) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for prelude in preludes {
            let (start, loops, inner, step) = match prelude {
                Prelude::Reduction { start, loops, inner, step } => (start, loops, inner, step),
                Prelude::Test(test) => {
                    nodes.push(Node::Assign(test.clone()));
                    continue;
                }
            };
            let all = [outer, loops].concat();
            let loops = (outer.len()..all.len()).map(|at| self.new_loop(all[at], &all[..at]));
            let loops = loops.collect::<Result<Vec<Loop>>>()?;
            let with_blocks =
                |assign: &Assign| Node::Assign(Assign { blocks: blocks(&loops), ..assign.clone() });
            let mut body = self.preludes(inner, &all)?;
            body.push(with_blocks(step));
            nodes.push(with_blocks(start));
            let around = |body, each| vec![Node::Loop(Loop { body, ..each })];
            nodes.extend(loops.into_iter().rev().fold(body, around));
        }
        Ok(nodes)
    }

    /// A loop has the bounds that the domain gives it in terms of the loops outside. Only where
    /// those leave a side open does it take what follows from the other loops' bounds, so an
    /// instruction still runs where its sum has no terms.
    fn new_loop(&self, var: Symbol, outer: &[Symbol]) -> Result<Loop> {
        let is_known =
            |symbol| symbol == var || outer.contains(&symbol) || self.nest.is_size(symbol);
        let given = self.domain.iter().filter(|bound| bound.symbols().all(is_known));
        let mut bounds: Vec<Affine> = given.filter(|bound| bound.has(var)).cloned().collect();
        for (sign, side) in [(1, "lower"), (-1, "upper")] {
            let is_side = |bound: &Affine| bound.coefficient(var).signum() == sign;
            if !bounds.iter().any(is_side) {
                bounds.extend(project(&self.domain, &is_known).into_iter().filter(is_side));
            }
            if !bounds.iter().any(is_side) {
                let name = self.inames[var];
                return Err(name.error(format!("the loop `{name}` has no {side} bound")));
            }
        }
        Ok(Loop { var, bounds: simplify(bounds), body: Vec::new() })
    }
}

/// How a sum over these loops is cut into blocks.
fn blocks(loops: &[Loop]) -> Blocks {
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
    match (loops, &side(&loops[0], 1).collect::<Vec<_>>()[..]) {
        ([only], &[lower]) if lower.coefficient(only.var) == 1 => Blocks::Numbered(lower.clone()),
        _ => Blocks::Counted,
    }
}

/// A type by NumPy's name for it, or by C's.
fn dtype(name: Span<'_>) -> Result<DType> {
    let spelled = |prim: &Prim| {
        let kind = if prim.is_float() {
            "float"
        } else if prim.is_signed() {
            "int"
        } else {
            "uint"
        };
        name.text() == format!("{kind}{}", prim.bits())
    };
    match name.text() {
        "complex64" => Ok(DType::Complex(Prim::F32)),
        "complex128" => Ok(DType::Complex(Prim::F64)),
        text => (Prim::ALL[1..].iter().copied().find(spelled).or(primitive(text)).map(DType::Prim))
            .ok_or_else(|| name.error(format!("unknown type `{name}`; write it as `float32` is"))),
    }
}
