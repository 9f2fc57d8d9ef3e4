//! Runs the scalar code before and after a native loop, such as a product's or a transform's.

use std::ops::Range;

use clarray_core::backend::Launch;
use clarray_core::ir::KernelIr;

use crate::blocks::Block;
use crate::bypass::Bypass;
use crate::compile::Routine;
use crate::machine::{Machine, file_for};
use crate::registers::RegisterFile;
use crate::streams::{Port, Walker, ports};

pub struct Ports {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

impl Ports {
    pub fn of(kernel: &KernelIr) -> Ports {
        Ports { inputs: ports(kernel, false), outputs: ports(kernel, true) }
    }
}

/// Runs one routine along some axes.
pub struct Runner<'a> {
    ports: &'a Ports,
    pub machine: Machine<'a>,
    /// Its owner moves this along the other axes.
    pub walker: Walker<'a>,
    /// If the routine only copies complex numbers: their port, and the result that each part is.
    copied: Option<(&'a Port, [usize; 2])>,
    _file: RegisterFile,
}

impl<'a> Runner<'a> {
    /// # Safety
    /// The launch must be valid for the routine's kernel. Every method relies on that too, and on being
    /// given at most `lanes` lanes that lie within the axes.
    pub unsafe fn new(
        ports: &'a Ports,
        routine: &'a Routine,
        launch: &'a Launch<'a>,
        axes: Range<usize>,
        lanes: usize,
    ) -> Runner<'a> {
        let mut file = file_for(&[routine], 0, lanes);
        // SAFETY: passed on to the caller. The runner keeps the file.
        let machine = unsafe { Machine::new(routine, launch, &mut file, lanes) };
        let port = |arg: usize| ports.inputs.get(arg).filter(|port| port.has_pairs);
        let copied = match [0, 1].map(|result| routine.argument_of(result)) {
            [Some(re), Some(im)] if im == re + 1 => port(re).map(|port| (port, [0, 1])),
            [Some(im), Some(re)] if im == re + 1 => port(re).map(|port| (port, [1, 0])),
            _ => None,
        };
        Runner { ports, machine, walker: Walker::new(launch, axes), copied, _file: file }
    }

    /// Gives the routine the arguments that follow the inputs, whose lanes lie `gap` bytes apart.
    pub fn give(&mut self, first: *mut u8, gap: usize) {
        let inputs = self.ports.inputs.len();
        for arg in inputs..self.machine.routine.args.len() {
            self.machine.set_arg(arg, first.wrapping_add((arg - inputs) * gap));
        }
    }

    /// Computes a block, which is then the machine's results.
    pub unsafe fn run(&mut self, block: Block) {
        // SAFETY: see `new`.
        unsafe {
            self.walker.load_all(&mut self.machine, &self.ports.inputs, block);
            self.machine.run(block.len());
        }
    }

    /// Computes a block into a place for each result, which overlap no argument.
    pub unsafe fn run_into(&mut self, block: Block, places: &[*mut u8]) {
        // SAFETY: see `new`.
        unsafe {
            if let Some((port, order)) = self.copied
                && self.walker.load_pairs(port, block, order.map(|result| places[result]))
            {
                return;
            }
            self.walker.load_all(&mut self.machine, &self.ports.inputs, block);
            self.machine.call(std::iter::empty(), places, block.len());
        }
    }

    /// Stores the machine's results in the output, where no other task does.
    pub unsafe fn store(&mut self, block: Block, bypass: Option<&Bypass>) {
        // SAFETY: see `new`.
        unsafe { self.walker.store_all(&self.ports.outputs, block, &self.machine, bypass) }
    }

    /// All three steps.
    pub unsafe fn finish(&mut self, block: Block, first: *mut u8, gap: usize) {
        self.give(first, gap);
        // SAFETY: passed on to the caller.
        unsafe {
            self.run(block);
            self.store(block, None);
        }
    }
}
