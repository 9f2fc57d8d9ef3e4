//! A kernel after scheduling: entry points that say what each work-item does.

use super::function::{Function, Op};
use super::group::GroupOp;
use super::memory::Array;
use super::table::Table;
use crate::dtype::Prim;
use crate::order;

/// What a backend with work-groups compiles. A schedule makes it from a
/// [`KernelIr`](super::KernelIr), whose uniforms, tables and tiles keep their numbers in it.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// An identifier that tells a reader what it computes.
    pub name: String,
    /// The work-items in each group.
    pub group_size: usize,
    /// The registers that a compiler is asked to keep each of them to, if it is asked.
    pub registers: Option<usize>,
    /// Whether the numbers that an entry point takes are passed together.
    pub packs_numbers: bool,
    /// The name and the type of each uniform.
    pub uniforms: Vec<(String, Prim)>,
    /// The tables.
    pub tables: Vec<Table>,
    /// The arrays. Each entry point has its own copy of one that is not global.
    pub arrays: Vec<Array>,
    /// The functions that entry points call, with their names. Each may call those after it.
    pub functions: Vec<(String, Function)>,
    /// The numbers of those that a compiler should not inline.
    pub outlined: Vec<usize>,
    /// The functions that can be launched, with their names. They have no arguments or results.
    pub entries: Vec<(String, Function)>,
}

/// Something that a function uses besides its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    /// The array of this number.
    Array(usize),
    /// The memory of a table.
    Table(usize),
    /// The length of a table.
    TableLen(usize),
    /// The launch's fault log.
    FaultLog,
    /// The uniform of this number.
    Uniform(usize),
}

impl Module {
    /// The functions and then the entry points.
    pub fn all_functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().chain(&self.entries).map(|(_, function)| function)
    }

    /// What a function and those that it calls use, in order.
    pub fn resources(&self, function: &Function) -> Vec<Resource> {
        let (mut used, mut called) = (Vec::new(), Vec::new());
        for inst in &function.code {
            let table = inst.op.table().into_iter();
            used.extend(table.flat_map(|at| [Resource::Table(at), Resource::TableLen(at)]));
            used.extend(match inst.op {
                Op::Uniform(number) => Some(Resource::Uniform(number)),
                Op::Group(GroupOp::TableLen(table)) => Some(Resource::TableLen(table)),
                Op::Group(GroupOp::Call(callee)) => {
                    called.extend((!called.contains(&callee)).then_some(callee));
                    None
                }
                Op::Group(op) => op.array().map(Resource::Array),
                op => op.uses_fault_log().then_some(Resource::FaultLog),
            });
        }
        used.extend(called.iter().flat_map(|&callee| self.resources(&self.functions[callee].1)));
        order::sort_by(&mut used, Ord::cmp);
        used.dedup();
        used
    }

    /// What a launch of an entry point must pass, in order: all that it uses and does not hold.
    pub fn parameters(&self, entry: &Function) -> Vec<Resource> {
        let is_passed = |resource: &Resource| match resource {
            Resource::Array(array) => self.arrays[*array].space.is_global(),
            _ => true,
        };
        self.resources(entry).into_iter().filter(is_passed).collect()
    }
}
