//! From the conditions of a domain to affine bounds, bounds that depend on data, and filters.

use super::expand::Scope;
use super::reader::Reader;
use super::terms::Converter;
use crate::loops::affine::{Affine, Symbol};
use crate::loops::nest::{Name, Purpose, Role};
use crate::loops::polyhedron::{Range, project};
use crate::mistake::{Mistake, Result};
use crate::syntax::Span;
use crate::syntax::ast::{Expr, ExprKind, Link, Operator, Prefix};
use crate::syntax::domains::Domain;

/// The most bounds of all domains together.
const MAX_BOUNDS: usize = 1024;

/// One of the things that a bound adds up, and whether it is added or taken away.
type Summand<'s> = (i128, Expr<'s>);

fn summands<'s>(expr: &Expr<'s>, sign: i128, all: &mut Vec<Summand<'s>>) {
    match expr.kind {
        ExprKind::Prefix(Prefix::Minus, x) => summands(x, -sign, all),
        ExprKind::Chain(first, links)
            if matches!(links[links.len() - 1].operator, Operator::Add | Operator::Sub) =>
        {
            // Operators that bind more tightly can only come first.
            let sum = links
                .iter()
                .position(|link| matches!(link.operator, Operator::Add | Operator::Sub));
            let (product, rest) = links.split_at(sum.expect("the last is one"));
            match product.last() {
                Some(last) => all
                    .push((sign, Expr { kind: ExprKind::Chain(first, product), span: last.span })),
                None => summands(first, sign, all),
            }
            for link in rest {
                summands(
                    &link.operand,
                    if link.operator == Operator::Add { sign } else { -sign },
                    all,
                );
            }
        }
        _ => all.push((sign, *expr)),
    }
}

/// The dividend and the divisor, and the operator between them.
fn quotient<'s>(expr: &Expr<'s>) -> Option<(Expr<'s>, Link<'s>)> {
    let ExprKind::Chain(first, [rest @ .., last]) = expr.kind else { return None };
    let dividend =
        if rest.is_empty() { *first } else { Expr { kind: ExprKind::Chain(first, rest), ..*expr } };
    (last.operator == Operator::Div).then_some((dividend, *last))
}

fn not_affine(at: Span<'_>) -> Mistake {
    at.error(format!(
        "this bound is not affine at `{at}`: it may only add up loops and sizes, each times a whole \
         number, with no number beyond 2^48"
    ))
}

fn has_remainder(expr: &Expr<'_>) -> bool {
    matches!(expr.kind, ExprKind::Chain(_, links) if links.iter().any(|link| link.operator == Operator::Rem))
        || expr.parts().into_iter().any(has_remainder)
}

impl<'s> Reader<'s> {
    pub fn domains(&mut self, domains: &[Domain<'s>], scope: &Scope<'s, '_>) -> Result<()> {
        let first = self.nest.symbols.len();
        for name in domains.iter().flat_map(|domain| domain.inames) {
            let name = name.in_scope(scope.number);
            if self.symbol(name).is_some() {
                return Err(name.error(format!("the loop `{name}` is declared twice")));
            }
            self.add_symbol(name, Role::Loop(None))?;
        }
        let loops = first..self.nest.symbols.len();
        // A rule is for the instructions alone.
        let scope =
            Scope { rules: &Default::default(), arguments: scope.arguments.clone(), ..*scope };
        for condition in domains.iter().flat_map(|domain| &domain.conditions) {
            let condition = self.expand(condition, &scope)?;
            self.condition(condition)?;
        }
        // A loop that only a ragged one bounds is ragged too.
        let has_limits = loops.clone().any(|var| self.nest.is_ragged(var));
        for var in loops.filter(|_| has_limits) {
            let own = project(&self.domain, &|symbol| symbol == var || self.nest.is_size(symbol));
            let has_side = |sign| own.iter().any(|bound| bound.coefficient(var).signum() == sign);
            self.nest.symbols[var].is_ragged |= !has_side(1) || !has_side(-1);
        }
        Ok(())
    }

    fn condition(&mut self, condition: Expr<'s>) -> Result<()> {
        use Operator::*;
        let (left, link) = match condition.kind {
            ExprKind::Swept(names, test) => return self.exists(names, test, condition.span),
            ExprKind::Chain(left, [link])
                if !matches!(link.operator, Or | NotEqual) && !has_remainder(&condition) =>
            {
                (*left, link)
            }
            _ => return self.filter(condition),
        };
        let Link { operator, span, operand: right } = *link;
        let gap = i128::from(matches!(operator, Less | Greater));
        if matches!(operator, Less | LessEqual | Equal) {
            self.at_most([left, right], gap, span)?;
        }
        if matches!(operator, Greater | GreaterEqual | Equal) {
            self.at_most([right, left], gap, span)?;
        }
        Ok(())
    }

    /// Says that `low + gap <= high`.
    fn at_most(&mut self, [low, high]: [Expr<'s>; 2], gap: i128, at: Span<'s>) -> Result<()> {
        for (side, own, other, operator) in
            [(0, high, low, Operator::Add), (1, low, high, Operator::Sub)]
        {
            if let (ExprKind::Name, Ok(var)) = (own.kind, self.iname(own.span)) {
                let end = other.join(self.arena, operator, at, Expr::integer(gap as i64, at));
                self.inames[var].ends[side].get_or_insert(end);
            }
        }
        let mut all = Vec::new();
        summands(&high, 1, &mut all);
        summands(&low, -1, &mut all);
        self.not_negative(all, Affine::constant(-gap), at)
    }

    /// Says that a sum is not negative.
    fn not_negative(&mut self, all: Vec<Summand<'s>>, mut sum: Affine, at: Span<'s>) -> Result<()> {
        let (mut limits, mut other) = (Vec::new(), None);
        for (sign, expr) in all {
            match self.affine(&expr) {
                Ok(affine) => sum = sum + affine? * sign,
                Err(_) if self.depends_on_data(&expr) => {
                    let temporary = self.add_temporary("bound", Purpose::Limit, expr.span).array;
                    let symbol = self
                        .push_symbol(Name::new(String::new(), Role::Limit(temporary)), expr.span)?;
                    sum = sum + Affine::of(symbol) * sign;
                    limits.push((symbol, expr));
                }
                Err(at) if other.is_some() => return Err(not_affine(at)),
                Err(at) => other = Some((sign, expr, at)),
            }
        }
        if sum.is_too_large() {
            return Err(not_affine(at));
        } else if self.domain.len() == MAX_BOUNDS {
            return Err(at.error(format!("the domains have at most {MAX_BOUNDS} bounds together")));
        }
        match other {
            Some((.., at)) if !limits.is_empty() => return Err(not_affine(at)),
            Some((sign, expr, at)) => return self.with_function(sum, (sign, expr), at),
            None if limits.is_empty() => self.domain.push(sum),
            None => {
                let last = sum.symbols().filter(|&symbol| self.nest.is_loop(symbol)).max();
                let var =
                    last.ok_or_else(|| at.error("this depends on data, and bounds no loop"))?;
                self.nest.symbols[var].is_ragged = true;
                self.inames[var].bounds.push(sum);
                self.inames[var].limits.extend(limits);
            }
        }
        Ok(())
    }

    pub fn depends_on_data(&self, expr: &Expr<'s>) -> bool {
        match expr.kind {
            ExprKind::Name => self.is_data(expr.span),
            ExprKind::Subscript(..) => true,
            _ => expr.parts().into_iter().any(|part| self.depends_on_data(part)),
        }
    }

    /// The same for an affine `rest` and a quotient, a minimum or a maximum.
    fn with_function(
        &mut self,
        rest: Affine,
        (sign, expr): Summand<'s>,
        at: Span<'s>,
    ) -> Result<()> {
        // Beside whole numbers, an exact quotient bounds as if it were rounded towards them.
        let (exact, is_floor) = match (expr.kind, expr.span.text(), sign) {
            (ExprKind::Call(args), "min", 1) | (ExprKind::Call(args), "max", -1) => {
                return args.iter().try_for_each(|arg| {
                    let mut all = Vec::new();
                    summands(arg, sign, &mut all);
                    self.not_negative(all, rest.clone(), at)
                });
            }
            (ExprKind::Call([inside]), name @ ("floor" | "ceil"), _) => (inside, name == "floor"),
            (_, text, _) => (&expr, text == "//" || sign > 0),
        };
        let (dividend, link) = quotient(exact).ok_or_else(|| not_affine(at))?;
        let [dividend, divisor] =
            [dividend, link.operand].map(|part| self.affine(&part).map_err(not_affine)?);
        let (dividend, divisor) = (dividend?, divisor?);
        let slack = if is_floor == (sign > 0) { 0 } else { divisor.constant - 1 };
        let bound = rest * divisor.constant + dividend * sign + slack;
        if !divisor.terms.is_empty() || divisor.constant < 1 || bound.is_too_large() {
            return Err(not_affine(link.span));
        }
        self.domain.push(bound);
        Ok(())
    }

    /// `exists k: i = 2k` says that 2 divides `i`.
    fn exists(&mut self, names: &[Span<'s>], test: &Expr<'s>, at: Span<'s>) -> Result<()> {
        let refusal = || {
            at.error("`exists` takes one name and one equation, as in `exists k: i = 2k`; make the name a loop instead")
        };
        let (&[name], ExprKind::Chain(left, [Link { operator: Operator::Equal, operand, .. }])) =
            (names, test.kind)
        else {
            return Err(refusal());
        };
        let (arena, gap) = (self.arena, left.join(self.arena, Operator::Sub, at, *operand));
        let factor = self.linear(&gap, &mut vec![name]).map_err(not_affine)?.coefficient(0);
        let [zero, factor] = [0, factor.abs() as i64].map(|value| Expr::integer(value, at));
        let rest = self.replace(&gap, names, &[zero])?;
        if matches!(factor.kind, ExprKind::Literal(factor) if factor.to_integer() == 0) {
            return Err(refusal());
        }
        self.filter(rest.join(arena, Operator::Rem, at, factor).join(
            arena,
            Operator::Equal,
            at,
            zero,
        ))
    }

    fn filter(&mut self, test: Expr<'s>) -> Result<()> {
        if self.depends_on_data(&test) {
            return Err(test
                .span
                .error("in a domain, only a plain bound can depend on data; use an `if` block"));
        }
        self.count_access(test.span)?;
        let held = self.add_temporary("domain", Purpose::Filter, test.span);
        let (loops, assign) = Converter::value_alone(self, held, &test)?;
        self.filters.push((loops, assign));
        Ok(())
    }

    /// The loops that must be around a loop. A ragged one has its limits converted at its first use,
    /// when the temporaries in them have been declared.
    pub fn needs(&mut self, var: Symbol) -> Result<Vec<Symbol>> {
        let at = self.inames[var].declared.expect("a loop is declared");
        if std::mem::replace(&mut self.inames[var].is_being_opened, true) {
            return Err(at.error(format!("the bounds of `{at}` depend on `{at}` itself")));
        }
        for (symbol, expr) in std::mem::take(&mut self.inames[var].limits) {
            let Role::Limit(array) = self.nest.symbols[symbol].role else {
                unreachable!("it is one")
            };
            let held = crate::loops::nest::Access::scalar(array, expr.span.mark());
            let (loops, assign) = Converter::value_alone(self, held, &expr)?;
            let own = &mut self.inames[var];
            let beside = own
                .bounds
                .iter()
                .flat_map(Affine::symbols)
                .filter(|&other| other != var && self.nest.is_loop(other));
            own.needs.extend(loops.into_iter().chain(beside));
            own.assigns.push(assign);
        }
        self.inames[var].is_being_opened = false;
        Ok(self.inames[var].needs.clone())
    }

    /// Refuses a subscript in a called kernel that passes the `last` of the part that it was given,
    /// whatever the sizes are.
    pub fn check_within(
        &self,
        subscript: Expr<'s>,
        last: Expr<'s>,
        name: Span<'s>,
        at: Span<'s>,
    ) -> Result<()> {
        let (mut names, excess) = (Vec::new(), subscript.join(self.arena, Operator::Sub, at, last));
        let Ok(excess) = self.linear(&excess, &mut names) else { return Ok(()) };
        let Some(symbols) = names.iter().map(|&name| self.symbol(name)).collect::<Option<Vec<_>>>()
        else {
            return Ok(());
        };
        let range = Range::of(&excess.rename(|at| symbols[at]), &self.domain, |symbol| {
            self.nest.is_size(symbol)
        });
        match range.highest() {
            Some(most) if most.terms.is_empty() && most.constant > 0 => Err(at.error(format!(
                "the kernel that is called reaches {} beyond this, as `{name}`",
                most.constant
            ))),
            _ => Ok(()),
        }
    }
}
