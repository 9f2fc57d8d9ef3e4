//! The loops, sizes and arrays that the text has named so far, and affine expressions in them.

use crate::loops::affine::{Affine, Symbol};
use crate::loops::nest::{Datum, Name, Nest, Role};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::{Expr, ExprKind, Operator, Prefix};

/// The most loops and sizes, and the most reads and writes. The proofs take time for each pair.
pub(crate) const MAX_SYMBOLS: usize = 64;
pub(super) const MAX_ACCESSES: usize = 1024;

#[derive(Default)]
pub(super) struct Reader<'s> {
    pub nest: Nest,
    /// Where each loop is declared. They are the first symbols.
    pub inames: Vec<Span<'s>>,
    pub domain: Vec<Affine>,
    /// For each array that is a scalar temporary, the loops that it is declared in.
    pub homes: Vec<Option<Vec<Symbol>>>,
    pub ids: Vec<&'s str>,
    pub accesses: usize,
}

impl<'s> Reader<'s> {
    pub fn add_symbol(&mut self, name: Span<'s>, role: Role) -> Result<Symbol> {
        if self.nest.symbols.len() == MAX_SYMBOLS {
            return Err(name.error(format!("a kernel has at most {MAX_SYMBOLS} loops and scalars")));
        }
        self.nest.symbols.push(Name { text: name.text().into(), role });
        Ok(self.nest.symbols.len() - 1)
    }

    pub fn add_array(&mut self, name: &str, rank: usize, is_temporary: bool) -> usize {
        self.nest.arrays.push(Datum { name: name.into(), rank, is_temporary, ..Datum::default() });
        self.homes.push(None);
        self.homes.len() - 1
    }

    pub fn iname(&self, name: Span<'s>) -> Result<Symbol> {
        let found = self.nest.symbol(name.text()).filter(|&symbol| symbol < self.inames.len());
        found.ok_or_else(|| name.error(format!("the domain has no loop `{name}`")))
    }

    /// An expression as an affine one, or else the place where it is none. A name that is new
    /// becomes a size only once all of it is found affine.
    pub fn affine(&mut self, expr: &Expr<'s>) -> Result<Result<Affine>, Span<'s>> {
        let mut names = Vec::new();
        let found = self.linear(expr, &mut names)?;
        let mut symbol = |name: Span<'s>| {
            let symbol = self.nest.symbol(name.text());
            let symbol = symbol.map_or_else(|| self.add_symbol(name, Role::Size), Ok)?;
            let role = &mut self.nest.symbols[symbol].role;
            *role = if *role == Role::Scalar { Role::Size } else { *role };
            Ok(symbol)
        };
        let symbols = names.into_iter().map(&mut symbol).collect::<Result<Vec<_>>>();
        Ok(symbols.map(|symbols| found.rename(|number| symbols[number])))
    }

    /// The same in terms of places in `names`.
    fn linear(&self, expr: &Expr<'s>, names: &mut Vec<Span<'s>>) -> Result<Affine, Span<'s>> {
        let (at, text) = (expr.span, expr.span.text());
        let checked = |affine: Affine, at| if affine.is_too_large() { Err(at) } else { Ok(affine) };
        match expr.kind {
            ExprKind::Literal(value) if value.prim().is_integer() => {
                checked(Affine::constant(value.to_integer()), at)
            }
            ExprKind::Name if self.nest.array(text).is_none() && names.len() <= MAX_SYMBOLS => {
                let number =
                    names.iter().position(|name| name.text() == text).unwrap_or(names.len());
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
