//! A module under construction, and where a launch finds the argument of each parameter.

use std::cell::{Ref, RefCell};

use clarray_core::dtype::{DType, Prim};
use clarray_core::error::Result;
use clarray_core::ir::{
    Array, Function, GroupOp, KernelIr, Module, Op, Pattern, Resource, Space, Verified, WorkGroup,
    verify_module,
};
use clarray_core::math;

use super::tuning::Tuning;
use crate::quirks::{Target, parameters, size_of_number};

/// Where a launch finds an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The buffer of a stream, its first position, and its stride along an axis.
    Stream(usize),
    Offset(usize),
    Stride(usize, usize),
    /// The length of an axis.
    Len(usize),
    /// The [reciprocal](super::index::reciprocal) of that.
    Reciprocal(usize),
    Uniform(usize),
    Table(usize),
    TableLen(usize),
    FaultLog,
    Scratch,
    /// The number of the first work-group in this piece of the launch.
    FirstGroup,
    /// The fields of the [`Grid`](super::Grid).
    Batch,
    Tasks,
    Number(usize),
    Place(usize),
    PlaceStart(usize),
}

/// One value that an entry point takes.
#[derive(Clone, Copy)]
pub struct Binding {
    pub source: Source,
    /// The bytes of a number.
    pub size: usize,
}

/// The parameters of an entry point.
pub struct Bindings {
    pub own: Vec<Binding>,
    /// The members of one more, if it has any.
    pub packed: Vec<Binding>,
}

/// The scalar functions of a kernel or of a stage, in the order of [`KernelIr::functions`].
#[derive(Clone, Copy)]
pub enum Callee {
    Element,
    Neutral,
    Combine,
    Finish,
}

impl Callee {
    /// What follows the body of a kernel that has stages.
    pub const PER_ROW: Callee = Callee::Neutral;
    /// What follows the body of a product.
    pub const FACTORS: [Callee; 2] = [Callee::Neutral, Callee::Combine];
    pub const NAMES: [&str; 4] = ["element", "neutral", "combine", "finish"];
}

pub struct Draft<'k> {
    pub kernel: &'k KernelIr,
    pub tuning: Tuning,
    pub target: Target,
    module: RefCell<Module>,
    /// For each uniform and each global array of the module, its source.
    sources: RefCell<Vec<(Resource, Source)>>,
}

impl<'k> Draft<'k> {
    pub fn new(kernel: &'k KernelIr, tuning: Tuning, target: Target) -> Draft<'k> {
        let callable = |function: &Function| {
            // A driver that limits iterations also limits nesting, which was checked without this.
            let hoists =
                function.has(|op| op == Op::Faulted) && target.driver.iteration_limit().is_none();
            let function = if hoists { function.with_renewals_hoisted() } else { function.clone() };
            if kernel.work_group().is_some() { taking_its_group(function) } else { function }
        };
        let of_stage = |stage| Callee::NAMES.map(|name| format!("stage{stage}_{name}"));
        let own: &[&str] = match kernel.pattern {
            Pattern::Rows(_) => &["element", "per_row"],
            Pattern::Product(_) => &["element", "left_factor", "right_factor"],
            Pattern::Transforms(_) => &["element", "input1", "input2", "input3", "input4"],
            _ => &Callee::NAMES,
        };
        let names = (1..=kernel.stages().len())
            .flat_map(of_stage)
            .chain(own.iter().map(|&name| name.into()));
        let scalars = kernel.uniforms.iter().enumerate();
        let sources = scalars.clone().map(|(at, _)| (Resource::Uniform(at), Source::Uniform(at)));
        let module = Module {
            name: kernel.name.clone(),
            group_size: tuning.group_size,
            registers: tuning.registers,
            packs_numbers: tuning.packs_numbers && suits_packing(&kernel.pattern),
            uniforms: scalars.map(|(at, &ty)| (format!("scalar{at}"), ty)).collect(),
            tables: kernel.tables.clone(),
            arrays: kernel.work_group().map(WorkGroup::arrays).unwrap_or_default(),
            functions: names.zip(kernel.functions().map(callable)).collect(),
            ..Module::default()
        };
        let (module, sources) = (RefCell::new(module), RefCell::new(sources.collect()));
        Draft { kernel, tuning, target, module, sources }
    }

    /// The number of the uniform that passes a number, which is added at its first use.
    pub fn uniform(&self, name: &str, ty: Prim, source: Source) -> usize {
        let uniforms = &mut self.module.borrow_mut().uniforms;
        self.find_or_add(uniforms, (name.into(), ty), Resource::Uniform, source)
    }

    /// The same for the array that passes a buffer.
    pub fn buffer(&self, name: &str, dtype: DType, space: Space, source: Source) -> usize {
        let array = Array { name: name.into(), dtype, space };
        self.find_or_add(&mut self.module.borrow_mut().arrays, array, Resource::Array, source)
    }

    fn find_or_add<T: PartialEq>(
        &self,
        all: &mut Vec<T>,
        wanted: T,
        resource: fn(usize) -> Resource,
        source: Source,
    ) -> usize {
        let sources = &mut *self.sources.borrow_mut();
        let is_it = |&at: &usize| all[at] == wanted && sources.contains(&(resource(at), source));
        (0..all.len()).find(is_it).unwrap_or_else(|| {
            sources.push((resource(all.len()), source));
            all.push(wanted);
            all.len() - 1
        })
    }

    /// The number of a new array in local or private memory.
    pub fn array(&self, name: String, ty: Prim, space: Space) -> usize {
        let arrays = &mut self.module.borrow_mut().arrays;
        arrays.push(Array { name, dtype: DType::Prim(ty), space });
        arrays.len() - 1
    }

    /// The same for a further function that entry points call.
    pub fn find_or_add_function(&self, name: &str, write: &dyn Fn() -> Function) -> usize {
        let functions = &mut self.module.borrow_mut().functions;
        functions.iter().position(|function| function.0 == name).unwrap_or_else(|| {
            functions.push((name.into(), write()));
            functions.len() - 1
        })
    }

    /// The function that has this place among the kernel's own and those that were added.
    pub fn function(&self, number: usize) -> Ref<'_, Function> {
        Ref::map(self.module.borrow(), |module| &module.functions[number].1)
    }

    pub fn add_entry(&self, name: &'static str, entry: Function) {
        self.module.borrow_mut().entries.push((name.into(), entry));
    }

    /// The module, and the parameters of each of its entry points.
    pub fn finish(self) -> Result<(Verified<Module>, Vec<Bindings>)> {
        let mut module = self.module.take();
        math::expand(&mut module, self.target.has_fma);
        let (module, sources) = (verify_module(module)?, self.sources.take());
        let bind = |resource: Resource| {
            let added = || sources.iter().find(|pair| pair.0 == resource).expect("it was added").1;
            let source = match resource {
                Resource::Array(_) | Resource::Uniform(_) => added(),
                Resource::Table(table) => Source::Table(table),
                Resource::TableLen(table) => Source::TableLen(table),
                Resource::FaultLog => Source::FaultLog,
            };
            Binding { source, size: size_of_number(&module, resource) }
        };
        let of_entry = |entry| {
            let [own, packed] =
                parameters(&module, entry).map(|list| list.into_iter().map(bind).collect());
            Bindings { own, packed }
        };
        let bindings = module.entries.iter().map(|(_, entry)| of_entry(entry)).collect();
        Ok((module, bindings))
    }
}

/// Makes the number of the work-group an argument of a body that asks for it, since a launch may be
/// one of several pieces, and the device counts from 0 in each.
fn taking_its_group(mut body: Function) -> Function {
    let asks = body.code.iter_mut().filter(|inst| inst.op == Op::Group(GroupOp::Number));
    asks.for_each(|inst| inst.op = Op::Arg(0));
    Function { args: vec![Prim::U64], ..body }
}

/// NVIDIA's compiler gives these few more registers with a struct, and others many.
fn suits_packing(pattern: &Pattern) -> bool {
    matches!(pattern, Pattern::Map | Pattern::Groups(_) | Pattern::Reduce(_) | Pattern::Rows(_))
}
