//! Moves instructions ahead of those that wait for them, and otherwise keeps the order of the text.

use glob::Pattern;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::Expr;
use crate::syntax::loops::{Action, Item, Rule, Setting};

/// The most comparisons of a dependency with an instruction.
const MAX_STEPS: usize = 1 << 22;

/// What the order of an instruction or a block depends on.
#[derive(Default)]
struct Summary<'s> {
    ids: FxHashSet<&'s str>,
    /// Every name in it, those that it assigns to, and those that it declares.
    names: FxHashSet<&'s str>,
    writes: FxHashSet<&'s str>,
    declares: FxHashSet<&'s str>,
    has_barrier: bool,
    /// What it waits for: `id`, `reads` or `writes`, and a pattern.
    waits: Vec<(&'s str, Span<'s>)>,
}

struct Sorter<'s, 'r> {
    rules: &'r FxHashMap<&'s str, Rule<'s>>,
    steps: usize,
}

/// Sorts the items of each block.
pub(super) fn sort<'s>(
    items: &mut Vec<Item<'s>>,
    rules: &FxHashMap<&'s str, Rule<'s>>,
) -> Result<()> {
    let all = Sorter { rules, steps: 0 }.block(items)?;
    let is_unknown = |(kind, id): &&(&str, Span<'_>)| {
        *kind == "id"
            && !pattern(*id).is_empty()
            && !id.text().contains(['*', '?', '['])
            && !all.ids.contains(id.text())
    };
    all.waits
        .iter()
        .find(is_unknown)
        .map_or(Ok(()), |(_, id)| Err(id.error(format!("no instruction has the id `{id}`"))))
}

/// A leading `*` tells Loopy that the list is complete, and is no part of the pattern.
fn pattern(value: Span<'_>) -> &str {
    value.text().strip_prefix('*').unwrap_or(value.text())
}

impl<'s> Summary<'s> {
    fn absorb(&mut self, other: Summary<'s>) {
        self.ids.extend(other.ids);
        self.names.extend(other.names);
        self.writes.extend(other.writes);
        self.declares.extend(other.declares);
        self.has_barrier |= other.has_barrier;
        self.waits.extend(other.waits);
    }

    /// Whether it matters which of the two runs first.
    fn conflicts(&self, other: &Summary<'s>) -> bool {
        self.has_barrier
            || other.has_barrier
            || !self.writes.is_disjoint(&other.names)
            || !other.writes.is_disjoint(&self.names)
    }
}

impl<'s> Sorter<'s, '_> {
    fn spend(&mut self, steps: usize, at: Span<'s>) -> Result<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            return Err(at.error("the kernel has too many names and dependencies to put in order"));
        }
        Ok(())
    }

    fn mention(&mut self, expr: &Expr<'s>, summary: &mut Summary<'s>) -> Result<()> {
        let mut pending = expr.names();
        while let Some(name) = pending.pop() {
            self.spend(1, name)?;
            if summary.names.insert(name.text()) {
                pending.extend(
                    self.rules.get(name.text()).into_iter().flat_map(|rule| rule.body.names()),
                );
            }
        }
        Ok(())
    }

    fn item(&mut self, item: &mut Item<'s>) -> Result<Summary<'s>> {
        let mut summary = Summary::default();
        match item {
            Item::For(_, body) => summary = self.block(body)?,
            Item::If(branches) => {
                for (test, body) in branches {
                    test.iter().try_for_each(|test| self.mention(test, &mut summary))?;
                    summary.absorb(self.block(body)?);
                }
            }
            Item::Instruction(action, settings) => {
                summary.has_barrier = matches!(action, Action::Barrier(_));
                if let Action::Assign(assignment) = action {
                    self.mention(&assignment.value, &mut summary)?;
                    for target in &assignment.targets {
                        let name = target.place.array().map(Span::text);
                        self.mention(&target.place, &mut summary)?;
                        summary.writes.extend(name);
                        summary.declares.extend(name.filter(|_| target.declares.is_some()));
                    }
                }
                settings.iter().try_for_each(|setting| self.setting(setting, &mut summary))?;
            }
        }
        Ok(summary)
    }

    fn setting(
        &mut self,
        &Setting { name, values }: &Setting<'s>,
        summary: &mut Summary<'s>,
    ) -> Result<()> {
        self.spend(values.len(), name)?;
        match (name.text(), values) {
            ("id" | "id_prefix", _) => summary.ids.extend(values.iter().map(|id| id.span.text())),
            ("dep", _) => summary.waits.extend(values.iter().map(|id| ("id", id.span))),
            ("dep_query", [kind, value]) if matches!(kind.span.text(), "id" | "reads" | "writes") && !value.span.text().contains(' ') => {
                summary.waits.push((kind.span.text(), value.span));
            }
            ("dep_query", _) => return Err(name.error("`dep_query` takes one of `id:`, `reads:` and `writes:`; list the ids with `dep`")),
            ("if", _) => values.iter().try_for_each(|test| self.mention(test, summary))?,
            // These choose loops, or say how instructions may overlap, which they never do here.
            ("inames" | "dup" | "atomic" | "nosync" | "nosync_query" | "priority" | "tags" | "groups" | "conflicts" | "mem_kind", _) => {}
            _ => return Err(name.error(format!("an instruction has no option `{name}`; `id`, `dep`, `inames` and `if` are some that it has"))),
        }
        Ok(())
    }

    fn block(&mut self, items: &mut Vec<Item<'s>>) -> Result<Summary<'s>> {
        let summaries = items.iter_mut().map(|item| self.item(item)).collect::<Result<Vec<_>>>()?;
        let waits =
            (0..items.len()).map(|at| self.waits(at, &summaries)).collect::<Result<Vec<_>>>()?;
        if waits.iter().enumerate().any(|(at, all)| all.iter().any(|wait| wait.0 > at)) {
            let mut taken: Vec<Option<Item<'s>>> = items.drain(..).map(Some).collect();
            items.extend(
                in_order(&summaries, &waits)?.into_iter().filter_map(|at| taken[at].take()),
            );
        }
        let mut whole = Summary::default();
        summaries.into_iter().for_each(|summary| whole.absorb(summary));
        Ok(whole)
    }

    /// The items that one waits for, each with any option that says so. A temporary must be declared first.
    fn waits(&mut self, at: usize, all: &[Summary<'s>]) -> Result<Vec<(usize, Option<Span<'s>>)>> {
        let others = || all.iter().enumerate().filter(|other| other.0 != at);
        let declares = |other: &Summary<'s>| {
            other
                .declares
                .iter()
                .any(|name| all[at].names.contains(name) && !all[at].declares.contains(name))
        };
        let mut found: Vec<_> =
            others().filter(|other| declares(other.1)).map(|other| (other.0, None)).collect();
        for &(kind, value) in all[at].waits.iter().filter(|wait| !pattern(wait.1).is_empty()) {
            let wanted = Pattern::new(pattern(value))
                .map_err(|why| value.error(format!("this is no pattern: {}", why.msg)))?;
            for (number, other) in others() {
                let names = match kind {
                    "id" => &other.ids,
                    "reads" => &other.names,
                    _ => &other.writes,
                };
                self.spend(
                    1 + names
                        .iter()
                        .map(|name| name.len() * value.text().len() / 64 + 1)
                        .sum::<usize>(),
                    value,
                )?;
                found.extend(
                    names.iter().any(|name| wanted.matches(name)).then_some((number, Some(value))),
                );
            }
        }
        Ok(found)
    }
}

/// An order in which each item follows those that it waits for. Two that conflict keep the order of
/// the text wherever they can.
fn in_order(
    summaries: &[Summary<'_>],
    waits: &[Vec<(usize, Option<Span<'_>>)>],
) -> Result<Vec<usize>> {
    let (count, mut order) = (summaries.len(), Vec::new());
    let mut is_done = vec![false; count];
    // For each item, the number of earlier ones that conflict with it, and of those that it waits for.
    let mut held: Vec<usize> = (0..count)
        .map(|at| {
            summaries[..at].iter().filter(|other| other.conflicts(&summaries[at])).count()
                + waits[at].len()
        })
        .collect();
    while let Some(mut next) = is_done.iter().position(|is_done| !is_done) {
        next = (next..count).find(|&at| !is_done[at] && held[at] == 0).unwrap_or(next);
        let mut chain: Vec<(usize, Option<Span<'_>>)> = Vec::new();
        while let Some(&wait) = waits[next].iter().find(|wait| !is_done[wait.0]) {
            if chain.iter().any(|earlier| earlier.0 == wait.0) {
                let reason =
                    "these instructions wait for each other, or the blocks that hold them do";
                return match chain.iter().rev().find_map(|wait| wait.1) {
                    Some(at) => Err(at.error(reason)),
                    // What is read before it has a value is pointed at later.
                    None => Ok((0..count).collect()),
                };
            }
            chain.push(wait);
            next = wait.0;
        }
        is_done[next] = true;
        order.push(next);
        for at in (0..count).filter(|&at| !is_done[at]) {
            held[at] -= usize::from(at > next && summaries[next].conflicts(&summaries[at]));
            held[at] -= waits[at].iter().filter(|wait| wait.0 == next).count();
        }
    }
    Ok(order)
}
