//! The steps of a plan, and the functions that compute some of them.

use super::fields::Values;
use super::reducers::Folds;
use super::{Fields, Fold, Func, Plan, Source, apply};
use crate::dtype::Prim;
use crate::ir::{Builder, Function, Op, Stream, Table, Val};

pub(super) struct Steps<'p> {
    pub plan: &'p Plan,
    pub roots: Vec<usize>,
    /// The steps that each takes.
    pub operands: Vec<Vec<usize>>,
    /// For a table or a scalar, its number among the tables, or its first among the uniforms.
    pub numbers: Vec<usize>,
    /// What a kernel has for them.
    pub streams: Vec<Stream>,
    pub twins: Vec<usize>,
    pub uniforms: Vec<Prim>,
    pub tables: Vec<Table>,
}

impl<'p> Steps<'p> {
    pub fn new(plan: &'p Plan) -> Steps<'p> {
        let listed = |steps: &[u16]| Vec::from_iter(steps.iter().map(|&step| usize::from(step)));
        let (mut operands, mut numbers, mut unread) = (Vec::new(), Vec::new(), &plan.operands[..]);
        let (mut streams, mut twins, mut uniforms, mut tables) = (vec![], vec![], vec![], vec![]);
        for step in &plan.steps {
            operands.push(listed(unread.split_off(..step.arity.into()).expect("all are listed")));
            numbers.push(if step.source == Source::Uniform {
                uniforms.len()
            } else {
                tables.len()
            });
            match step.source {
                Source::Input(twin) | Source::Position(twin) => {
                    let is_input = matches!(step.source, Source::Input(_));
                    streams.push(if is_input {
                        Stream::Input(step.dtype)
                    } else {
                        Stream::Position
                    });
                    twins.push(twin.into());
                }
                Source::Uniform => uniforms.extend(step.dtype.prims()),
                Source::Table { written } => tables.push(Table { dtype: step.dtype, written }),
                Source::Apply(_) => {}
            }
        }
        Steps {
            plan,
            roots: listed(&plan.roots),
            operands,
            numbers,
            streams,
            twins,
            uniforms,
            tables,
        }
    }

    pub fn func(&self, step: usize) -> Option<&Func> {
        if let Source::Apply(func) = &self.plan.steps[step].source { Some(func) } else { None }
    }

    /// The fold, if the step is a [`Func::Fold`].
    pub fn fold(&self, step: usize) -> Option<Fold> {
        if let Some(&Func::Fold(fold)) = self.func(step) { Some(fold) } else { None }
    }

    pub fn is_stream(&self, step: usize) -> bool {
        matches!(self.plan.steps[step].source, Source::Input(_) | Source::Position(_))
    }

    /// Starts a function that has no argument yet.
    pub fn start<'b>(&'b self, builder: &'b Builder) -> Code<'b> {
        Code { steps: self, builder, known: vec![None; self.operands.len()] }
    }

    /// Starts a function whose first arguments are the fields of the streams.
    pub fn with_inputs<'b>(&'b self, builder: &'b Builder) -> Code<'b> {
        let mut code = self.start(builder);
        (0..self.operands.len())
            .filter(|&step| self.is_stream(step))
            .for_each(|step| code.take(step));
        code
    }

    /// The function from the streams to some steps, and the number of fields of each.
    pub fn function(&self, wanted: &[usize]) -> (Function, Vec<usize>) {
        let builder = Builder::default();
        let fields = self.with_inputs(&builder).compute(wanted);
        (builder.finish(&flat(&fields)), fields.iter().map(|it| it.len()).collect())
    }

    /// A step that is [`Func::Deferred`], as a function of the arguments that its operands leave.
    pub fn deferred(&self, step: usize) -> Function {
        let Some(Func::Deferred(fragment)) = self.func(step) else {
            unreachable!("a custom fold is given its functions")
        };
        let (builder, function) = (Builder::default(), fragment.function());
        let captured = flat(&self.start(&builder).compute(&self.operands[step]));
        let own = &function.args[..function.args.len() - captured.len()];
        let args: Vec<Val<'_>> = own.iter().map(|&ty| builder.arg(ty)).chain(captured).collect();
        builder.finish(&builder.inline(function, &args, &self.tables_of(step)))
    }

    /// The numbers of the tables among a step's operands.
    fn tables_of(&self, step: usize) -> Vec<usize> {
        let is_table = |&&at: &&usize| matches!(self.plan.steps[at].source, Source::Table { .. });
        self.operands[step].iter().filter(is_table).map(|&at| self.numbers[at]).collect()
    }
}

pub(super) fn flat<'b>(elements: &[Fields<'b>]) -> Values<'b> {
    elements.iter().flatten().copied().collect()
}

/// A function under construction, with the steps that it has so far.
pub(super) struct Code<'b> {
    steps: &'b Steps<'b>,
    builder: &'b Builder,
    known: Vec<Option<Fields<'b>>>,
}

impl<'b> Code<'b> {
    /// Makes the fields of a step the next arguments.
    pub fn take(&mut self, step: usize) {
        let fields = self.steps.plan.steps[step].dtype.prims().map(|ty| self.builder.arg(ty));
        self.known[step] = Some(fields.collect());
    }

    pub fn set(&mut self, step: usize, fields: Values<'b>) {
        self.known[step] = Some(fields.into());
    }

    /// The fields of some steps, after those of every step that they need.
    pub fn compute(&mut self, wanted: &[usize]) -> Vec<Fields<'b>> {
        let (steps, builder) = (self.steps, self.builder);
        let mut is_needed = vec![false; self.known.len()];
        wanted.iter().for_each(|&step| is_needed[step] = true);
        for step in (0..is_needed.len()).rev() {
            if is_needed[step] && self.known[step].is_none() {
                steps.operands[step].iter().for_each(|&operand| is_needed[operand] = true);
            }
        }
        for (at, step) in steps.plan.steps.iter().enumerate() {
            if !is_needed[at] || self.known[at].is_some() {
                continue;
            }
            self.known[at] = Some(match &step.source {
                Source::Input(_) | Source::Position(_) => unreachable!("a stream is an argument"),
                Source::Table { .. } => Fields::new(),
                Source::Uniform => {
                    let numbered = (steps.numbers[at]..).zip(step.dtype.prims());
                    numbered
                        .map(|(number, ty)| builder.emit(Op::Uniform(number), &[], ty))
                        .collect()
                }
                Source::Apply(func) => {
                    let args = self.fields_of(&steps.operands[at]);
                    apply(builder, func, step.dtype, &args, &steps.tables_of(at))
                }
            });
        }
        self.fields_of(wanted)
    }

    fn fields_of(&self, steps: &[usize]) -> Vec<Fields<'b>> {
        steps.iter().map(|&step| self.known[step].clone().expect("operands come first")).collect()
    }

    /// Computes what a [`Func::Fold`] takes of one element.
    pub fn add_fold(&mut self, step: usize, folds: &mut Folds<'b>) {
        let (steps, operands) = (self.steps, &self.steps.operands[step]);
        let divisor = steps.numbers[operands[operands.len() - 1]];
        folds.add(steps.fold(step).expect("it is a fold"), &self.compute(operands), divisor);
    }
}
