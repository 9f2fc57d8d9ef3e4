//! From blocks, instructions and calls to a list of statements, each with the loops that it runs in.

use std::rc::Rc;

use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::order::sort_numbers;
use rustc_hash::FxHashMap;

use super::expand::Scope;
use super::order;
use super::reader::{Parsed, Reader};
use super::statement::Statement;
use super::terms::Converter;
use crate::loops::affine::Symbol;
use crate::loops::nest::{Access, Purpose};
use crate::loops::text::{Function, Text};
use crate::mistake::Result;
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::loops::{Action, Assignment, Item, Rule, Setting, Target};
use crate::syntax::{MAX_NESTING, Parser, Span, primitive};

/// The blocks and the calls around an instruction.
#[derive(Clone, Default)]
pub(super) struct Around {
    outer: Vec<(Symbol, Option<usize>)>,
    /// The test of each branch, and what it must be.
    guards: Vec<(Access, bool)>,
    depth: usize,
}

impl Around {
    fn loops(&self) -> Vec<Symbol> {
        self.outer.iter().map(|each| each.0).collect()
    }

    /// Puts all that follows in some loops, which it may share with its neighbours.
    fn enter(&mut self, loops: &[Symbol]) {
        for &var in loops {
            self.outer.extend((!self.loops().contains(&var)).then_some((var, None)));
        }
    }
}

fn targets_of<'i, 's>(items: &'i [Item<'s>], all: &mut Vec<&'i Target<'s>>) {
    for item in items {
        match item {
            Item::For(_, body) => targets_of(body, all),
            Item::If(branches) => branches.iter().for_each(|branch| targets_of(&branch.1, all)),
            Item::Instruction(Action::Assign(assignment), _) => all.extend(&assignment.targets),
            Item::Instruction(..) => {}
        }
    }
}

impl<'s> Reader<'s> {
    fn parse(&mut self, text: &'s Text) -> Result<Rc<Parsed<'s>>> {
        let address = std::ptr::from_ref(text).addr();
        if let Some(parsed) = self.parsed.get(&address) {
            return Ok(parsed.clone());
        }
        let names = match self.nest.texts.is_empty() {
            true => ["domain", "instructions"],
            false => ["domain of a called kernel", "instructions of a called kernel"],
        };
        let domain = self.add_source(names[0], text.domain.clone());
        let instructions = self.add_source(names[1], text.instructions.clone());
        let mut parser = Parser::new(self.arena, []);
        let (domains, mut code) = (parser.domains(domain)?, parser.instructions(instructions)?);
        let mut rules = FxHashMap::default();
        for rule @ Rule { name, .. } in code.rules {
            if rules.insert(name.text(), rule).is_some() {
                return Err(name.error(format!("the rule `{name}` is defined twice")));
            }
        }
        order::sort(&mut code.items, &rules)?;
        let parsed = Rc::new(Parsed { domains, items: code.items, rules });
        self.parsed.insert(address, parsed.clone());
        Ok(parsed)
    }

    /// Adds the statements of a kernel, whose names are in the scope of this number.
    pub fn kernel(
        &mut self,
        text: &'s Text,
        number: usize,
        arguments: FxHashMap<&'s str, Expr<'s>>,
        around: &Around,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let (parsed, mut targets) = (self.parse(text)?, Vec::new());
        let scope = Scope { number, rules: &parsed.rules, functions: &text.functions, arguments };
        targets_of(&parsed.items, &mut targets);
        for target in targets {
            let key = target.place.array().map(|name| self.key(name.in_scope(number)));
            self.declared.extend(key.clone().filter(|_| target.declares.is_some()));
            self.assigned.extend(key);
        }
        self.domains(&parsed.domains, &scope)?;
        self.items(&parsed.items, &scope, around, out)
    }

    fn items(
        &mut self,
        items: &[Item<'s>],
        scope: &Scope<'s, '_>,
        around: &Around,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        for item in items {
            let mut around = Around { depth: around.depth + 1, ..around.clone() };
            match item {
                Item::For(names, body) => {
                    self.spend(1, names[0])?;
                    let (block, first) = (self.steps, out.len());
                    for name in names {
                        let var = self.iname(name.in_scope(scope.number))?;
                        if around.loops().contains(&var) {
                            return Err(name.error(format!("this is already inside `{name}`")));
                        }
                        around.enter(&self.needs(var)?);
                        around.outer.push((var, Some(block)));
                    }
                    self.items(body, scope, &around, out)?;
                    self.cut_at_barriers(&mut out[first..], &around.outer, block);
                }
                Item::If(branches) => {
                    for (test, body) in branches {
                        test.iter()
                            .try_for_each(|test| self.guard(test, scope, &mut around, out))?;
                        self.items(body, scope, &around, out)?;
                        around.guards.last_mut().expect("the first branch has a test").1 = false;
                    }
                }
                Item::Instruction(action, settings) => {
                    self.instruction(action, settings, scope, around, out)?
                }
            }
        }
        Ok(())
    }

    /// Computes a test once, and makes all that follows depend on it.
    fn guard(
        &mut self,
        test: &Expr<'s>,
        scope: &Scope<'s, '_>,
        around: &mut Around,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let (test, held) =
            (self.expand(test, scope)?, self.add_temporary("if", Purpose::Test, test.span));
        let mut converter = Converter::new(self, around.loops(), &around.guards, test.span)?;
        let assign = converter.value_for(held.clone(), &test)?;
        let statement = converter.finish(vec![assign], test.span)?;
        self.homes[held.array] = Some(statement.loops.clone());
        let loops = self.in_nesting_order(&statement.loops);
        out.push(Statement { outer: around.outer.clone(), ..statement });
        around.enter(&loops);
        around.guards.push((held, true));
        Ok(())
    }

    /// In the order of the domain, with the loops that bound another ahead of it.
    fn in_nesting_order(&self, loops: &[Symbol]) -> Vec<Symbol> {
        let mut loops = loops.to_vec();
        let rank = |var: Symbol| (self.inames[var].needs.len(), var);
        sort_numbers(&mut loops, &|&a, &b| rank(a).cmp(&rank(b)));
        loops
    }

    fn instruction(
        &mut self,
        action: &Action<'s>,
        settings: &[Setting<'s>],
        scope: &Scope<'s, '_>,
        mut around: Around,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let values = |name| {
            settings
                .iter()
                .filter(move |each| each.name.text() == name)
                .flat_map(|each| each.values)
        };
        let assignment = match action {
            Action::Assign(assignment) => assignment,
            Action::Barrier(at) => {
                self.spend(1, *at)?;
                out.push(Statement {
                    loops: around.loops(),
                    outer: around.outer,
                    barrier: Some(at.mark()),
                    ..Statement::default()
                });
                return Ok(());
            }
            Action::Nothing => return Ok(()),
        };
        values("if").try_for_each(|test| self.guard(test, scope, &mut around, out))?;
        let loops_of = |name| {
            // `+i` adds a loop, as `i` does, and `i->j` gives its copy a name.
            let named = values(name).map(|value| {
                value.span.trimmed(|text| {
                    text.trim_start_matches('+').split("->").next().unwrap_or(text).trim()
                })
            });
            named.map(|name| self.iname(name.in_scope(scope.number))).collect::<Result<Vec<_>>>()
        };
        let (named, unshared) = (loops_of("inames")?, loops_of("dup")?);

        let value = self.expand(&assignment.value, scope)?;
        let targets = assignment
            .targets
            .iter()
            .map(|target| Ok(Target { place: self.expand(&target.place, scope)?, ..*target }));
        let assignment =
            Assignment { targets: targets.collect::<Result<_>>()?, value, ..*assignment };
        if let ExprKind::Call(args) = value.kind
            && let Some(function) =
                scope.functions.iter().find(|function| function.name == value.span.text())
        {
            around.enter(&named);
            return self.call(function, args, &assignment, around, out);
        }
        if matches!(value.kind, ExprKind::Call(_))
            && value
                .parts()
                .into_iter()
                .chain(assignment.targets.iter().map(|target| &target.place))
                .any(is_part)
        {
            return Err(value.span.error(format!(
                "there is no kernel `{}` to call; give it to `LoopKernel::parse_with`",
                value.span
            )));
        }
        let inner = value.names().into_iter().find(|name| {
            scope.functions.iter().any(|function| function.name == name.text())
                && self.array(*name).is_none()
        });
        if let Some(name) = inner {
            return Err(name.error(format!(
                "a call of `{name}` is an instruction of its own, as in `y[:] = {name}(x[:])`"
            )));
        }
        let statement = self.assignment(&assignment, &named, &around)?;
        out.push(Statement { unshared, ..statement });
        Ok(())
    }

    fn assignment(
        &mut self,
        assignment: &Assignment<'s>,
        named: &[Symbol],
        around: &Around,
    ) -> Result<Statement> {
        let mut converter = Converter::new(self, around.loops(), &around.guards, assignment.at)?;
        converter.note_loops(named.iter().copied())?;
        let assigns = converter.assignment(assignment)?;
        let statement = converter.finish(assigns, assignment.at)?;
        for (target, assign) in assignment.targets.iter().zip(&statement.assigns) {
            let array = assign.target.array;
            self.nest.arrays[array].is_written = true;
            if let Some(Some(name)) = target.declares {
                self.nest.arrays[array].dtype = Some(dtype(name)?);
            }
            if assign.declares {
                self.homes[array] = Some(statement.loops.clone());
            }
        }
        Ok(Statement { outer: around.outer.clone(), ..statement })
    }

    /// Writes out another kernel, inside the loops that its arguments name and do not sweep.
    fn call(
        &mut self,
        function: &'s Function,
        args: &[Expr<'s>],
        assignment: &Assignment<'s>,
        mut around: Around,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let (at, targets) = (assignment.value.span, &assignment.targets);
        if (args.len(), targets.len()) != (function.inputs.len(), function.outputs.len())
            || assignment.operator.is_some()
        {
            return Err(at.error(format!("this kernel is called as {}", function.signature())));
        } else if around.depth > MAX_NESTING {
            return Err(at.too_deep());
        }
        let mut loops = Vec::new();
        for expr in args.iter().chain(targets.iter().map(|target| &target.place)) {
            let swept = if let ExprKind::Swept(names, _) = expr.kind { names } else { &[] };
            for name in expr
                .names()
                .into_iter()
                .filter(|name| swept.iter().all(|other| other.text() != name.text()))
            {
                loops.extend(
                    self.array(name)
                        .and_then(|array| self.homes[array].clone())
                        .unwrap_or_default(),
                );
                if let Ok(var) = self.iname(name) {
                    loops.extend(self.needs(var)?.into_iter().chain([var]));
                }
            }
        }
        around.enter(&self.in_nesting_order(&loops));

        let (number, name) = (self.scopes.len(), &function.name);
        let earlier =
            self.scopes.iter().filter(|scope| scope.split(['.', '#']).next() == Some(name)).count();
        self.scopes.push(if earlier == 0 {
            format!("{name}.")
        } else {
            format!("{name}#{}.", earlier + 1)
        });
        self.spend(64 + number, at)?;
        let fixed = function
            .fixed
            .iter()
            .map(|(name, value)| (name.as_str(), Expr::integer(*value as i64, at)));
        let mut arguments: FxHashMap<&'s str, Expr<'s>> = fixed.collect();
        for (name, target) in function.outputs.iter().zip(targets) {
            let array = target.place.array().ok_or_else(|| {
                target.place.span.error("only an array or a part of one can be assigned")
            })?;
            if target.declares.is_some() {
                self.declare_output(array, target, &around, out)?;
            }
            arguments.insert(name, element_if_single(target.place));
        }
        for (name, arg) in function.inputs.iter().zip(args) {
            let same = |other: &Expr<'s>| {
                other.array().map(|array| self.key(array))
                    == arg.array().map(|array| self.key(array))
            };
            if arguments.get(name.as_str()).is_some_and(|output| !same(output)) {
                return Err(arg.span.error(format!("the kernel updates `{name}` in place, so the same array stands on the left of the call")));
            }
            let mut arg = element_if_single(*arg);
            if function.scalars.contains(name) && is_part(&arg) {
                return Err(arg.span.error(format!(
                    "`{name}` is a number; this kernel is called as {}",
                    function.signature()
                )));
            } else if function.scalars.contains(name) && self.depends_on_data(&arg) {
                arg = self.by_value(name, number, arg, &around, out)?;
            }
            arguments.entry(name).or_insert(arg);
        }
        self.kernel(&function.text, number, arguments, &around, out)
    }

    /// Puts an argument in a temporary of the called kernel, which may change what it is read from.
    fn by_value(
        &mut self,
        name: &'s str,
        scope: usize,
        value: Expr<'s>,
        around: &Around,
        out: &mut Vec<Statement>,
    ) -> Result<Expr<'s>> {
        let span = self.add_source("argument", name.into()).span(0, name.len()).in_scope(scope);
        let target = Target { declares: Some(None), place: Expr { kind: ExprKind::Name, span } };
        let assignment =
            Assignment { targets: vec![target], operator: None, at: value.span, value };
        out.push(self.assignment(&assignment, &[], around)?);
        Ok(target.place)
    }

    /// Declares a temporary that a call fills. A scalar starts as zero.
    fn declare_output(
        &mut self,
        name: Span<'s>,
        target: &Target<'s>,
        around: &Around,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let ExprKind::Name = target.place.kind else {
            return Err(
                name.error(format!("declare `{name}` before the call, as in `<> {name}[k] = 0`"))
            );
        };
        let value = Expr { kind: ExprKind::Literal(Literal::lowest(Prim::Bool)), span: name };
        let assignment = Assignment { targets: vec![*target], operator: None, at: name, value };
        out.push(self.assignment(&assignment, &[], around)?);
        Ok(())
    }
}

/// Whether it is written as a part of an array.
fn is_part(expr: &Expr<'_>) -> bool {
    matches!(expr.kind, ExprKind::Swept(..))
        || expr.parts().iter().any(|part| matches!(part.kind, ExprKind::Slice(_)))
}

/// `[]: a[0]` is one element.
fn element_if_single(part: Expr<'_>) -> Expr<'_> {
    if let ExprKind::Swept([], element) = part.kind { *element } else { part }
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
