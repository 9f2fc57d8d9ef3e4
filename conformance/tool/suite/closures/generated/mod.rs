//! Generated programs with branches and loops, run on the device, on the CPU backend, and by a
//! plain interpreter that knows nothing of the IR.

mod interpret;
mod trace;

use clarray::prelude::*;
use clarray_conformance::differential::{Verdict, for_all};
use clarray_conformance::subject::{and_reference, max_elements, runner};
use proptest::prelude::*;

use crate::suite::samples;

/// The length of the table that programs read, and of those that they update.
const TABLE: usize = 8;

/// The types differ in size, so that the CPU backend masks SIMD lanes of each width.
#[derive(Clone, Copy, Debug)]
enum Type {
    U8,
    I32,
    I64,
    F32,
}

const TYPES: [Type; 4] = [Type::U8, Type::I32, Type::I64, Type::F32];

/// A term is computed in the type that its place asks for. A number in it picks from whatever
/// is in scope, modulo how many there are, so every program is valid.
#[derive(Clone, Debug)]
enum Term {
    Variable(usize),
    Value(usize),
    Scalar(i8),
    Index,
    Table(Box<Term>),
    Arithmetic(Arithmetic, Box<[Term; 2]>),
    /// A branch that gives a value.
    Choice(Box<(Test, Term, Term)>),
}

#[derive(Clone, Copy, Debug)]
enum Arithmetic {
    Add,
    Sub,
    /// Of operands that are first held to 100, so that floats stay exact.
    Mul,
    Min,
}

#[derive(Clone, Debug)]
enum Test {
    Less(Type, Term, Term),
    Bit(u8, Term),
}

#[derive(Clone, Debug)]
enum Statement {
    Let(Type, Term),
    Declare(Type, Term),
    Assign(usize, Term),
    If(Test, Vec<Statement>),
    IfElse(Test, Vec<Statement>, Vec<Statement>),
    /// Up to the term modulo 4.
    For(Term, Vec<Statement>),
    /// For at most 5 iterations.
    While(Test, Vec<Statement>),
    /// These two do nothing outside a loop.
    Break(Test),
    Continue(Test),
    /// An atomic sum, maximum and minimum at an index, where the kernel may write.
    Update(Term, Term),
}

#[derive(Clone, Debug)]
struct Case {
    program: Vec<Statement>,
    len: usize,
    /// Neighbours get equal inputs in runs of this length, so whole spans take one branch.
    run: usize,
    has_effects: bool,
}

/// The last values of the four variables that every program starts with, and the three tables.
#[derive(Debug, Default, PartialEq)]
struct Outcome {
    variables: [Vec<f64>; 4],
    sums: Vec<i32>,
    peaks: Vec<i32>,
    lows: Vec<i32>,
}

fn types() -> impl Strategy<Value = Type> {
    prop::sample::select(&TYPES[..])
}

fn tests(terms: BoxedStrategy<Term>) -> impl Strategy<Value = Test> {
    prop_oneof![
        (types(), terms.clone(), terms.clone()).prop_map(|(ty, a, b)| Test::Less(ty, a, b)),
        (0u8..7, terms).prop_map(|(bit, term)| Test::Bit(bit, term)),
    ]
}

fn terms() -> BoxedStrategy<Term> {
    use Arithmetic::*;
    let leaves = prop_oneof![
        5 => (0usize..12).prop_map(Term::Variable),
        3 => (0usize..12).prop_map(Term::Value),
        1 => any::<i8>().prop_map(Term::Scalar),
        1 => Just(Term::Index),
    ];
    let grow = |terms: BoxedStrategy<Term>| {
        prop_oneof![
            5 => (prop::sample::select(&[Add, Sub, Mul, Min][..]), [terms.clone(), terms.clone()])
                .prop_map(|(op, both)| Term::Arithmetic(op, Box::new(both))),
            1 => terms.clone().prop_map(|index| Term::Table(Box::new(index))),
            1 => (tests(terms.clone()), terms.clone(), terms)
                .prop_map(|parts| Term::Choice(Box::new(parts))),
        ]
    };
    leaves.prop_recursive(2, 4, 2, grow).boxed()
}

fn programs() -> impl Strategy<Value = Vec<Statement>> {
    use Statement::*;
    let simple = prop_oneof![
        2 => (types(), terms()).prop_map(|(ty, term)| Let(ty, term)),
        1 => (types(), terms()).prop_map(|(ty, term)| Declare(ty, term)),
        6 => (0usize..12, terms()).prop_map(|(variable, term)| Assign(variable, term)),
        1 => tests(terms()).prop_map(Break),
        1 => tests(terms()).prop_map(Continue),
        1 => (terms(), terms()).prop_map(|(index, value)| Update(index, value)),
    ];
    let nest = |statements: BoxedStrategy<Statement>| {
        let body = || prop::collection::vec(statements.clone(), 1..5);
        prop_oneof![
            (tests(terms()), body()).prop_map(|(test, body)| If(test, body)),
            (tests(terms()), body(), body()).prop_map(|(test, a, b)| IfElse(test, a, b)),
            (terms(), body()).prop_map(|(end, body)| For(end, body)),
            (tests(terms()), body()).prop_map(|(test, body)| While(test, body)),
        ]
    };
    prop::collection::vec(simple.prop_recursive(4, 24, 3, nest), 3..8)
}

fn check(device: &Device, case: &Case) -> Verdict {
    let input: Vec<i32> = (0..case.len).map(|i| ((i / case.run) * 73 % 211) as i32 - 90).collect();
    let table: [i32; TABLE] = [3, -1, 40, 7, 0, -55, 2, 19];
    let want = interpret::run(case, &input, &table);
    for device in and_reference(device) {
        let got = trace::run(&device, case, &input, &table)?;
        if got != want {
            return Err(format!("{device} gives {got:?}\nwhere {want:?} is right").into());
        }
    }
    Ok(())
}

fn cases() -> impl Strategy<Value = Case> {
    let len = 1..max_elements().min(2400) / 4;
    let run = prop::sample::select(&[1usize, 5, 40][..]);
    (programs(), len, run, any::<bool>()).prop_map(|(program, len, run, has_effects)| Case {
        program,
        len,
        run,
        has_effects,
    })
}

/// Checks a few cases on `device`.
pub fn sample(device: &Device) -> Verdict {
    samples(cases()).take(20).try_for_each(|case| check(device, &case))
}

#[apply(check)]
fn programs_with_branches_and_loops_compute_what_an_interpreter_does() {
    for_all(runner(300, 8), cases(), check);
}
