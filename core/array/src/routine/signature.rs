//! Remembers the last kernels that were traced, since a long one takes longer to trace than to run.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

use clarray_core::device::{Device, lock};
use clarray_core::dtype::DType;
use clarray_core::engine::{self, Graph, Indexer, Kind, Node};
use clarray_core::error::Result;
use clarray_core::ir::WorkGroup;
use clarray_core::lower::Func;

use super::Body;
use crate::types::Site;

const CAPACITY: usize = 64;

/// The one used last comes first.
static TRACED: Mutex<VecDeque<(Vec<u8>, Arc<Traced>)>> = Mutex::new(VecDeque::new());

/// Everything that decides a kernel's code and its scalars, and the arrays that it works on.
#[derive(Default)]
pub struct Signature<'a> {
    facts: Bytes,
    arrays: Vec<&'a Graph>,
}

/// Keeps all that it is given, so unequal values never collide.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("the bytes themselves are compared")
    }
}

struct Traced {
    func: Func,
    operands: Vec<Operand>,
}

/// An array is known by its number in the signature, so no memory is kept alive.
enum Operand {
    Fixed(Graph),
    Elements(usize),
    Table { array: usize, written: bool },
}

impl<'a> Signature<'a> {
    pub fn add(&mut self, fact: impl Hash) {
        fact.hash(&mut self.facts);
    }

    /// Each array that the kernel reads or writes must be added, as the same node.
    pub fn add_array(&mut self, array: &'a Graph) {
        self.add((array.dtype, array.shape(), &array.layout.strides, self.number(array)));
        self.arrays.push(array);
    }

    fn number(&self, array: &Graph) -> Option<usize> {
        self.arrays.iter().position(|known| Arc::ptr_eq(known, array))
    }

    /// Runs `body` at each index of `shape`, or for each work-item of so many groups. What it gives goes to `output`.
    /// It is not traced again if this signature has lately been seen.
    pub fn run(
        mut self,
        operation: &'static str,
        (device, shape): (&Device, &[usize]),
        group: Option<WorkGroup>,
        output: Option<&Node>,
        body: Body<'_>,
    ) -> Result<()> {
        self.add((operation, device, shape, &group));
        let traced = match self.recall() {
            Some(traced) => traced,
            None => {
                let site = Site { operation, device, shape: Some(shape) };
                let traced = Arc::new(self.trace(site, group, body)?);
                let mut all = lock(&TRACED);
                all.truncate(CAPACITY - 1);
                all.push_front((self.facts.0, traced.clone()));
                traced
            }
        };
        let mut operands = Vec::new();
        for operand in &traced.operands {
            match *operand {
                Operand::Fixed(ref value) => operands.push(value.clone()),
                Operand::Elements(array) => operands.push(self.arrays[array].clone()),
                Operand::Table { array, written } => {
                    operands.extend(Indexer::operands(&*self.arrays[array].in_memory()?, written)?);
                }
            }
        }
        let call = Node::apply(operation, traced.func.clone(), DType::BOOL, operands);
        engine::run_once(device, shape, &call, output.as_slice())
    }

    /// Its trace, which moves to the front.
    fn recall(&self) -> Option<Arc<Traced>> {
        let mut all = lock(&TRACED);
        let at = all.iter().position(|entry| entry.0 == self.facts.0)?;
        let entry = all.remove(at)?;
        all.push_front(entry);
        Some(all[0].1.clone())
    }

    fn trace(&self, site: Site<'_>, group: Option<WorkGroup>, body: Body<'_>) -> Result<Traced> {
        let mut tables = Vec::new();
        let call = site.trace_as(site.operation, group, &[], |k, _| {
            let results = k.keep(body(k).into_iter());
            tables = k.tables();
            results
        });
        call.check()?;
        let Kind::Apply(func, args) = &call.kind else { unreachable!("it holds no error") };
        let number = |array| self.number(array).expect("the signature has every array");
        let (mut args, mut tables, mut operands) = (args.iter(), tables.iter(), Vec::new());
        while let Some(arg) = args.next() {
            operands.push(match arg.kind {
                Kind::Table { written, .. } => {
                    let table = tables.next().expect("they are in the order of the operands");
                    args.nth(Indexer::words(table.shape().len()) - 1);
                    Operand::Table { array: number(table), written }
                }
                _ if arg.memory().is_none() && arg.args().is_empty() => Operand::Fixed(arg.clone()),
                _ => Operand::Elements(number(arg)),
            });
        }
        Ok(Traced { func: func.clone(), operands })
    }
}
