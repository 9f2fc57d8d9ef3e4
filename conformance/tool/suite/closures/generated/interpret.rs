//! Runs a generated program one element at a time, in Rust's own arithmetic.

use std::ops::ControlFlow;

use super::{Arithmetic, Case, Outcome, Statement, TABLE, TYPES, Term, Test, Type};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Number {
    Whole(i64),
    Float(f32),
}
use Number::{Float, Whole};

impl Number {
    fn to(self, ty: Type) -> Number {
        match (self, ty) {
            (Whole(x), Type::U8) => Whole((x as u8).into()),
            (Whole(x), Type::I32) => Whole((x as i32).into()),
            (Whole(x), Type::F32) => Float(x as f32),
            (Float(x), Type::U8) => Whole((x as u8).into()),
            (Float(x), Type::I32) => Whole((x as i32).into()),
            (Float(x), Type::I64) => Whole(x as i64),
            _ => self,
        }
    }
}

enum Jump {
    Break,
    Continue,
}

struct Machine<'a> {
    case: &'a Case,
    table: &'a [i32],
    index: usize,
    variables: Vec<(Type, Number)>,
    values: Vec<Number>,
    loops: usize,
    outcome: &'a mut Outcome,
}

pub fn run(case: &Case, input: &[i32], table: &[i32]) -> Outcome {
    let [sums, peaks, lows] = [(); 3].map(|()| vec![0; TABLE]);
    let mut outcome = Outcome { sums, peaks, lows, ..Outcome::default() };
    for (index, &x) in input.iter().enumerate() {
        let x = Whole(x.into());
        let (variables, values) = (TYPES.map(|ty| (ty, x.to(ty))).into(), vec![x]);
        let outcome = &mut outcome;
        let mut machine = Machine { case, table, index, variables, values, loops: 0, outcome };
        assert!(machine.block(&case.program).is_continue());
        for (all, (_, last)) in machine.outcome.variables.iter_mut().zip(machine.variables) {
            all.push(match last {
                Whole(x) => x as f64,
                Float(x) => x.into(),
            });
        }
    }
    outcome
}

impl Machine<'_> {
    fn term(&self, term: &Term, ty: Type) -> Number {
        let value = match term {
            Term::Variable(n) => self.variables[n % self.variables.len()].1,
            Term::Value(n) => self.values[n % self.values.len()],
            Term::Scalar(x) => Whole((*x).into()),
            Term::Index => Whole(self.index as i64),
            Term::Table(index) => Whole(self.table[self.low_bits(index, TABLE)].into()),
            Term::Choice(parts) => {
                self.term(if self.test(&parts.0) { &parts.1 } else { &parts.2 }, ty)
            }
            Term::Arithmetic(op, both) => match both.each_ref().map(|term| self.term(term, ty)) {
                [Whole(a), Whole(b)] => Whole(match op {
                    Arithmetic::Add => a.wrapping_add(b),
                    Arithmetic::Sub => a.wrapping_sub(b),
                    Arithmetic::Mul => a.clamp(0, 100) * b.clamp(0, 100),
                    Arithmetic::Min => a.min(b),
                }),
                [Float(a), Float(b)] => Float(match op {
                    Arithmetic::Add => (a + b).clamp(-1e9, 1e9),
                    Arithmetic::Sub => (a - b).clamp(-1e9, 1e9),
                    Arithmetic::Mul => a.clamp(0.0, 100.0) * b.clamp(0.0, 100.0),
                    Arithmetic::Min => a.min(b),
                }),
                _ => unreachable!(),
            },
        };
        value.to(ty)
    }

    fn int(&self, term: &Term) -> i32 {
        let Whole(x) = self.term(term, Type::I32) else { unreachable!() };
        x as i32
    }

    fn low_bits(&self, term: &Term, count: usize) -> usize {
        self.int(term) as usize & (count - 1)
    }

    fn test(&self, test: &Test) -> bool {
        match test {
            Test::Less(ty, a, b) => self.term(a, *ty) < self.term(b, *ty),
            Test::Bit(bit, term) => self.int(term) & (1 << bit) != 0,
        }
    }

    fn block(&mut self, statements: &[Statement]) -> ControlFlow<Jump> {
        let (variables, values) = (self.variables.len(), self.values.len());
        let flow = statements.iter().try_for_each(|statement| self.statement(statement));
        self.variables.truncate(variables);
        self.values.truncate(values);
        flow
    }

    /// Runs one iteration of a loop, and says whether the loop goes on.
    fn iteration(&mut self, iteration: usize, body: &[Statement]) -> bool {
        self.values.push(Whole(iteration as i64));
        self.loops += 1;
        let flow = self.block(body);
        self.loops -= 1;
        self.values.pop();
        !matches!(flow, ControlFlow::Break(Jump::Break))
    }

    fn statement(&mut self, statement: &Statement) -> ControlFlow<Jump> {
        match statement {
            Statement::Let(ty, term) => self.values.push(self.term(term, *ty)),
            Statement::Declare(ty, term) => self.variables.push((*ty, self.term(term, *ty))),
            Statement::Assign(n, term) => {
                let n = n % self.variables.len();
                self.variables[n].1 = self.term(term, self.variables[n].0);
            }
            Statement::If(test, body) if self.test(test) => self.block(body)?,
            Statement::IfElse(test, a, b) => self.block(if self.test(test) { a } else { b })?,
            Statement::For(end, body) => {
                let _ = (0..self.low_bits(end, 4)).all(|iteration| self.iteration(iteration, body));
            }
            Statement::While(test, body) => {
                let _ = (0..5).all(|iteration| self.test(test) && self.iteration(iteration, body));
            }
            Statement::Break(test) if self.loops > 0 && self.test(test) => {
                return ControlFlow::Break(Jump::Break);
            }
            Statement::Continue(test) if self.loops > 0 && self.test(test) => {
                return ControlFlow::Break(Jump::Continue);
            }
            Statement::Update(index, value) if self.case.has_effects => {
                let (at, value) = (self.low_bits(index, TABLE), self.int(value));
                self.outcome.sums[at] = self.outcome.sums[at].wrapping_add(value);
                self.outcome.peaks[at] = self.outcome.peaks[at].max(value);
                self.outcome.lows[at] = self.outcome.lows[at].min(value);
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
