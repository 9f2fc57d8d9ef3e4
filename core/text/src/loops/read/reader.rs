//! The loops, sizes and arrays that the text has named so far, and affine expressions in them.

use std::rc::Rc;
use std::sync::Arc;

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::loops::affine::{Affine, Symbol};
use crate::loops::nest::{Access, Assign, Datum, Name, Nest, Purpose, Role};
use crate::mistake::Result;
use crate::syntax::ast::{Expr, ExprKind, Operator, Prefix};
use crate::syntax::domains::Domain;
use crate::syntax::loops::{Item, Rule};
use crate::syntax::{Source, Span};

/// The most loops and sizes, and the most reads and writes. The proofs take time for each pair.
pub(crate) const MAX_SYMBOLS: usize = 64;
pub(super) const MAX_ACCESSES: usize = 1024;

/// What the domain says of one loop, besides its affine bounds.
#[derive(Default)]
pub(super) struct Iname<'s> {
    pub declared: Option<Span<'s>>,
    /// Its least value and its greatest, where the text gives them plainly.
    pub ends: [Option<Expr<'s>>; 2],
    /// Its bounds that depend on data, and what each limit in them stands for.
    pub bounds: Vec<Affine>,
    pub limits: Vec<(Symbol, Expr<'s>)>,
    /// Once the loop is used, the assignments of those limits, and the loops that must be around it.
    pub assigns: Vec<Assign>,
    pub needs: Vec<Symbol>,
    pub is_being_opened: bool,
}

/// The syntax of one kernel.
pub(super) struct Parsed<'s> {
    pub domains: Vec<Domain<'s>>,
    pub items: Vec<Item<'s>>,
    pub rules: FxHashMap<&'s str, Rule<'s>>,
}

pub(super) struct Reader<'s> {
    pub arena: &'s Bump,
    pub nest: Nest,
    /// For each symbol.
    pub inames: Vec<Iname<'s>>,
    pub domain: Vec<Affine>,
    /// The conditions of the domain that are no bounds, each with its loops.
    pub filters: Vec<(Vec<Symbol>, Assign)>,
    /// For each array that is a scalar temporary, the loops that it is declared in.
    pub homes: Vec<Option<Vec<Symbol>>>,
    /// What the names of each call start with. The first is for those of the kernel itself.
    pub scopes: Vec<String>,
    /// The names that an instruction assigns to, and those of them that it declares.
    pub assigned: FxHashSet<String>,
    pub declared: FxHashSet<String>,
    pub accesses: usize,
    /// The work of writing out rules and calls.
    pub steps: usize,
    /// The text of each kernel that has been called, by its address.
    pub parsed: FxHashMap<usize, Rc<Parsed<'s>>>,
}

impl<'s> Reader<'s> {
    pub fn new(arena: &'s Bump) -> Reader<'s> {
        Reader {
            arena,
            nest: Nest::default(),
            inames: Vec::new(),
            domain: Vec::new(),
            filters: Vec::new(),
            homes: Vec::new(),
            scopes: vec![String::new()],
            assigned: FxHashSet::default(),
            declared: FxHashSet::default(),
            accesses: 0,
            steps: 0,
            parsed: FxHashMap::default(),
        }
    }

    /// A text that marks can point into.
    pub fn add_source(&mut self, name: &'static str, text: Arc<str>) -> &'s Source<'s> {
        let source = Source {
            number: self.nest.texts.len(),
            ..Source::new(name, self.arena.alloc_str(&text))
        };
        self.nest.texts.push((name, text));
        self.arena.alloc(source)
    }

    /// What the nest calls a name of the text.
    pub fn key(&self, name: Span<'_>) -> String {
        format!("{}{}", self.scopes[name.scope], name.text())
    }

    pub fn symbol(&self, name: Span<'_>) -> Option<Symbol> {
        self.nest.symbol(&self.key(name))
    }

    pub fn array(&self, name: Span<'_>) -> Option<usize> {
        self.nest.array(&self.key(name))
    }

    /// Whether a name stands for something in memory, or for a temporary.
    pub fn is_data(&self, name: Span<'_>) -> bool {
        self.array(name).is_some()
            || self.assigned.contains(&self.key(name)) && self.symbol(name).is_none()
    }

    pub fn add_symbol(&mut self, name: Span<'s>, role: Role) -> Result<Symbol> {
        self.push_symbol(Name::new(self.key(name), role), name)
    }

    pub fn push_symbol(&mut self, name: Name, at: Span<'s>) -> Result<Symbol> {
        if self.nest.symbols.len() == MAX_SYMBOLS {
            return Err(at.error(format!("a kernel has at most {MAX_SYMBOLS} loops and scalars")));
        }
        self.nest.symbols.push(name);
        self.inames.push(Iname { declared: Some(at), ..Iname::default() });
        Ok(self.nest.symbols.len() - 1)
    }

    pub fn add_array(&mut self, datum: Datum) -> usize {
        self.nest.arrays.push(datum);
        self.homes.push(None);
        self.homes.len() - 1
    }

    /// A scalar that the text cannot name.
    pub fn add_temporary(&mut self, name: &str, purpose: Purpose, at: Span<'s>) -> Access {
        let (name, is_read) = (format!("{name}()"), true);
        let datum = Datum {
            name,
            is_temporary: true,
            purpose,
            is_read,
            is_written: true,
            ..Datum::default()
        };
        Access::scalar(self.add_array(datum), at.mark())
    }

    /// The number of one more read or write.
    pub fn count_access(&mut self, at: Span<'s>) -> Result<usize> {
        self.accesses += 1;
        if self.accesses > MAX_ACCESSES {
            return Err(at.error(format!("a kernel has at most {MAX_ACCESSES} reads and writes")));
        }
        Ok(self.accesses)
    }

    pub fn iname(&self, name: Span<'s>) -> Result<Symbol> {
        let found = self.symbol(name).filter(|&symbol| self.nest.is_loop(symbol));
        found.ok_or_else(|| name.error(format!("the domain has no loop `{name}`")))
    }

    /// An expression as an affine one, or else the place where it is none. A name that is new
    /// becomes a size only once all of it is found affine.
    pub fn affine(&mut self, expr: &Expr<'s>) -> Result<Result<Affine>, Span<'s>> {
        let mut names = Vec::new();
        let found = self.linear(expr, &mut names)?;
        let mut symbol = |name: Span<'s>| {
            let symbol = self.symbol(name).map_or_else(|| self.add_symbol(name, Role::Size), Ok)?;
            let role = &mut self.nest.symbols[symbol].role;
            *role = if *role == Role::Scalar { Role::Size } else { *role };
            Ok(symbol)
        };
        let symbols = names.into_iter().map(&mut symbol).collect::<Result<Vec<_>>>();
        Ok(symbols.map(|symbols| found.rename(|number| symbols[number])))
    }

    /// The same in terms of places in `names`.
    pub fn linear(&self, expr: &Expr<'s>, names: &mut Vec<Span<'s>>) -> Result<Affine, Span<'s>> {
        let at = expr.span;
        let checked = |affine: Affine, at| if affine.is_too_large() { Err(at) } else { Ok(affine) };
        match expr.kind {
            ExprKind::Literal(value) if value.prim().is_integer() => {
                checked(Affine::constant(value.to_integer()), at)
            }
            ExprKind::Name if !self.is_data(at) && names.len() <= MAX_SYMBOLS => {
                let number = names
                    .iter()
                    .position(|name| (name.text(), name.scope) == (at.text(), at.scope))
                    .unwrap_or(names.len());
                names.extend((number == names.len()).then_some(at));
                Ok(Affine::of(number))
            }
            ExprKind::Prefix(Prefix::Plus, operand) => self.linear(operand, names),
            ExprKind::Prefix(Prefix::Minus, operand) => Ok(-self.linear(operand, names)?),
            ExprKind::Chain(first, links) => {
                links.iter().try_fold(self.linear(first, names)?, |a, link| {
                    let b = self.linear(&link.operand, names)?;
                    let combined = match link.operator {
                        Operator::Add => a + b,
                        Operator::Sub => a - b,
                        Operator::Mul => a.times(b).ok_or(link.span)?,
                        _ => return Err(link.span),
                    };
                    checked(combined, link.span)
                })
            }
            _ => Err(at),
        }
    }
}
