//! Runs a generated program as a closure kernel.

use clarray::kernel::{self, Table, TableMut, Tracer, Val, Var};
use clarray::prelude::*;

use super::{Arithmetic, Case, Outcome, Statement, TABLE, TYPES, Term, Test, Type};

#[derive(Clone, Copy)]
enum Typed<A, B, C, D> {
    U8(A),
    I32(B),
    I64(C),
    F32(D),
}

type Value<'k> = Typed<Val<'k, u8>, Val<'k, i32>, Val<'k, i64>, Val<'k, f32>>;
type Variable<'k> = Typed<Var<'k, u8>, Var<'k, i32>, Var<'k, i64>, Var<'k, f32>>;

/// Evaluates `$body` on whatever a [`Typed`] holds.
macro_rules! on {
    ($typed:expr, $x:ident => $body:expr) => {
        match $typed {
            Typed::U8($x) => $body,
            Typed::I32($x) => $body,
            Typed::I64($x) => $body,
            Typed::F32($x) => $body,
        }
    };
}

/// Makes a [`Typed`] of a type, from `$body` with that type inferred.
macro_rules! of {
    ($ty:expr, $body:expr) => {
        match $ty {
            Type::U8 => Typed::U8($body),
            Type::I32 => Typed::I32($body),
            Type::I64 => Typed::I64($body),
            Type::F32 => Typed::F32($body),
        }
    };
}

#[derive(Clone)]
struct Scope<'k> {
    k: Tracer<'k>,
    table: Table<'k, i32>,
    targets: Option<[TableMut<'k, i32>; 3]>,
    variables: Vec<Variable<'k>>,
    values: Vec<Value<'k>>,
    is_in_loop: bool,
}

pub fn run(device: &Device, case: &Case, input: &[i32], table: &[i32]) -> clarray::Result<Outcome> {
    let (input, table) = (Array::from_slice(device, input)?, Array::from_slice(device, table)?);
    let (mut sums, mut peaks) = (Array::zeros(device, TABLE)?, Array::zeros(device, TABLE)?);
    let mut lows = Array::zeros(device, TABLE)?;
    let mut a = Array::zeros(device, case.len)?;
    let (mut b, mut c, mut d) = (a.cast().eval()?, a.cast().eval()?, a.cast().eval()?);
    if case.has_effects {
        let targets = ((&mut a, &mut b, &mut c, &mut d), (&mut sums, &mut peaks, &mut lows));
        kernel::for_each(&input, targets, |k, x, ((a, b, c, d), (sums, peaks, lows))| {
            let last = program(case, x, k.table(&table), Some([sums, peaks, lows]));
            a.set(k.index(), last.0);
            b.set(k.index(), last.1);
            c.set(k.index(), last.2);
            d.set(k.index(), last.3);
        })?;
    } else {
        let last = kernel::map(&input, |k, x| program(case, x, k.table(&table), None).into());
        (a, b, c, d) = eval_all(last)?;
    }
    let variables = [
        a.to_vec()?.into_iter().map(f64::from).collect(),
        b.to_vec()?.into_iter().map(f64::from).collect(),
        c.to_vec()?.into_iter().map(|x| x as f64).collect(),
        d.to_vec()?.into_iter().map(f64::from).collect(),
    ];
    Ok(Outcome { variables, sums: sums.to_vec()?, peaks: peaks.to_vec()?, lows: lows.to_vec()? })
}

fn program<'k>(
    case: &Case,
    x: Val<'k, i32>,
    table: Table<'k, i32>,
    targets: Option<[TableMut<'k, i32>; 3]>,
) -> (Val<'k, u8>, Val<'k, i32>, Val<'k, i64>, Val<'k, f32>) {
    let k = x.tracer();
    let variables: Vec<Variable> = TYPES.map(|ty| of!(ty, k.var(x.cast()))).into();
    let [Typed::U8(a), Typed::I32(b), Typed::I64(c), Typed::F32(d)] = variables[..] else {
        unreachable!()
    };
    let values = vec![Typed::I32(x)];
    Scope { k, table, targets, variables, values, is_in_loop: false }.block(&case.program);
    (a.get(), b.get(), c.get(), d.get())
}

impl<'k> Scope<'k> {
    fn term<T: Real>(&self, term: &Term) -> Val<'k, T> {
        let k = self.k;
        match term {
            Term::Variable(n) => on!(self.variables[n % self.variables.len()], v => v.get().cast()),
            Term::Value(n) => on!(self.values[n % self.values.len()], value => value.cast()),
            Term::Scalar(x) if x % 2 == 0 => k.value(*x).cast(),
            Term::Scalar(x) => k.constant(*x).cast(),
            Term::Index => k.index().cast(),
            Term::Table(index) => self.table.at(self.low_bits(index, TABLE)).cast(),
            Term::Choice(parts) => {
                k.if_else(self.test(&parts.0), || self.term(&parts.1), || self.term(&parts.2))
            }
            Term::Arithmetic(op, both) => {
                let [a, b] = both.each_ref().map(|term| self.term::<T>(term));
                let held = |x: Val<'k, T>, low, high| {
                    x.clamp(k.constant(T::of(low)), k.constant(T::of(high)))
                };
                let is_float = T::of(0.5) != T::of(0.0);
                let finite = |x| if is_float { held(x, -1e9, 1e9) } else { x };
                match op {
                    Arithmetic::Add => finite(a + b),
                    Arithmetic::Sub => finite(a - b),
                    Arithmetic::Mul => held(a, 0.0, 100.0) * held(b, 0.0, 100.0),
                    Arithmetic::Min => a.minimum(b),
                }
            }
        }
    }

    fn low_bits(&self, term: &Term, count: usize) -> Val<'k, i32> {
        self.term::<i32>(term) & self.k.constant(count as i32 - 1)
    }

    fn test(&self, test: &Test) -> Val<'k, bool> {
        match test {
            Test::Less(ty, a, b) => {
                let a: Value = of!(ty, self.term(a));
                on!(a, a => self.is_less(a, b))
            }
            Test::Bit(bit, term) => (self.term::<i32>(term) & (1 << bit)).not_equal(0),
        }
    }

    fn is_less<T: Real>(&self, a: Val<'k, T>, b: &Term) -> Val<'k, bool> {
        a.less(self.term::<T>(b))
    }

    fn block(&self, statements: &[Statement]) {
        let mut inner = self.clone();
        statements.iter().for_each(|statement| inner.statement(statement));
    }

    fn iteration(&self, iteration: Val<'k, i32>, body: &[Statement]) {
        let mut inner = Scope { is_in_loop: true, ..self.clone() };
        inner.values.push(Typed::I32(iteration));
        inner.block(body);
    }

    fn statement(&mut self, statement: &Statement) {
        let k = self.k;
        match statement {
            Statement::Let(ty, term) => self.values.push(of!(ty, self.term(term))),
            Statement::Declare(ty, term) => self.variables.push(of!(ty, k.var(self.term(term)))),
            Statement::Assign(n, term) => {
                on!(self.variables[n % self.variables.len()], v => v.set(self.term(term)));
            }
            Statement::If(test, body) => k.if_then(self.test(test), || self.block(body)),
            Statement::IfElse(test, a, b) => {
                k.if_else(self.test(test), || self.block(a), || self.block(b));
            }
            Statement::For(end, body) => {
                k.for_range(0, self.low_bits(end, 4), |iteration| self.iteration(iteration, body));
            }
            Statement::While(test, body) => {
                let iterations = k.var(0);
                k.while_loop(
                    || iterations.get().less(5) & self.test(test),
                    || {
                        let iteration = iterations.get();
                        iterations.set(iteration + 1);
                        self.iteration(iteration, body);
                    },
                );
            }
            Statement::Break(test) if self.is_in_loop => k.break_if(self.test(test)),
            Statement::Continue(test) if self.is_in_loop => k.continue_if(self.test(test)),
            Statement::Break(_) | Statement::Continue(_) => {}
            Statement::Update(index, value) => {
                let Some([sums, peaks, lows]) = self.targets else { return };
                let (at, value) = (self.low_bits(index, TABLE), self.term::<i32>(value));
                sums.atomic_add(at, value);
                peaks.atomic_max(at, value);
                lows.atomic_min(at, value);
            }
        }
    }
}
