//! A product as it is compiled, and the means to compute a run of factors or of results.

use clarray_core::backend::Launch;
use clarray_core::dtype::Prim;
use clarray_core::ir::{self, KernelIr, Part};

use crate::blocks::Block;
use crate::compile::Routine;
use crate::machine::Machine;
use crate::registers::RegisterFile;
use crate::streams::{Port, Walker, ports};

/// The multiply-adds in a vector that are worth waking a thread for.
pub const TASK_COST: usize = 1 << 21;

pub struct Product {
    pub factors: [Routine; 2],
    pub body: Routine,
    pub inputs: Vec<Port>,
    outputs: Vec<Port>,
    /// The type of a sum's fields, and their number.
    pub ty: Prim,
    pub fields: usize,
    pub parts: &'static [Part],
}

impl Product {
    pub fn new(kernel: &KernelIr, product: &ir::Product) -> Product {
        let (ty, fields) = product.fields();
        Product {
            factors: product.factors.each_ref().map(|factor| Routine::new(kernel, factor)),
            body: Routine::new(kernel, &kernel.body),
            inputs: ports(kernel, false),
            outputs: ports(kernel, true),
            ty,
            fields,
            parts: product.parts(),
        }
    }
}

/// Runs one of a product's routines along one axis.
pub struct Runner<'a> {
    product: &'a Product,
    pub machine: Machine<'a>,
    /// Its owner moves this along the other axes.
    pub walker: Walker<'a>,
    _file: RegisterFile,
}

impl<'a> Runner<'a> {
    /// # Safety
    /// The launch must be valid for the product. Every method relies on that too, and on being given
    /// at most `lanes` lanes that lie within the axis.
    pub unsafe fn new(
        product: &'a Product,
        routine: &'a Routine,
        launch: &'a Launch<'a>,
        axis: usize,
        lanes: usize,
    ) -> Runner<'a> {
        let mut file = RegisterFile::new(routine.registers, lanes);
        // SAFETY: passed on to the caller. The runner keeps the file.
        let machine = unsafe { Machine::new(routine, launch, &mut file, lanes) };
        Runner { product, machine, walker: Walker::new(launch, axis..axis + 1), _file: file }
    }

    /// Computes a run of factors, which are then the machine's results.
    pub unsafe fn run(&mut self, block: Block) {
        // SAFETY: see `new`.
        unsafe {
            self.walker.load_all(&mut self.machine, &self.product.inputs, block);
            self.machine.run(block.len());
        }
    }

    /// Stores the body's results for a run of sums, whose fields lie `gap` bytes apart.
    pub unsafe fn finish(&mut self, block: Block, sums: *mut u8, gap: usize) {
        let Product { inputs, outputs, fields, .. } = self.product;
        (0..*fields).for_each(|field| {
            self.machine.set_arg(inputs.len() + field, sums.wrapping_add(field * gap))
        });
        // SAFETY: see `new`. No other task has these outputs.
        unsafe {
            self.run(block);
            for (result, port) in outputs.iter().enumerate() {
                self.walker.store(port, block, self.machine.result(result), None);
            }
        }
    }
}
