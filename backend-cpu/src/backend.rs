//! The backend itself: its description, transfers, and the choice of kernel for a pattern.

use std::mem::MaybeUninit;

use clarray_core::backend::{Backend, Buffer, Kernel, Program, Progress, Schedule};
use clarray_core::device::{DeviceInfo, DeviceKind};
use clarray_core::error::{Result, unsupported};
use clarray_core::few;
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::{self, Verified};

use crate::dense::Dense;
use crate::fourier::Transforms;
use crate::map::Map;
use crate::memory::{Memory, address, system_memory};
use crate::product::Product;
use crate::reduce::Reduce;
use crate::rows::Rows;
use crate::scan::Scan;
use crate::scatter_add::ScatterAdd;
use crate::sort::Sort;
use crate::sparse::Sparse;
use crate::tasks::for_each_mut;

/// The host's own cores. Every command has finished when its call returns.
pub struct Cpu {
    info: DeviceInfo,
}

impl Default for Cpu {
    fn default() -> Cpu {
        let mut info = DeviceInfo::default();
        info.id = "cpu".into();
        info.name = "CPU backend".into();
        info.platform = "clarray".into();
        info.driver = env!("CARGO_PKG_VERSION").into();
        info.kind = DeviceKind::Host;
        info.compute_units = std::thread::available_parallelism().map_or(1, usize::from);
        info.shares_host_memory = true;
        info.memory = system_memory();
        info.max_allocation = info.memory.unwrap_or(u64::MAX).min(isize::MAX as u64);
        info.max_parameter_bytes = 1 << 16;
        info.compiler = true;
        info.f64 = true;
        info.f32_subnormals = true;
        info.f32_fma = true;
        info.f32_exact_division = true;
        Cpu { info }
    }
}

fn copy(from: &[MaybeUninit<u8>], to: &mut [MaybeUninit<u8>]) {
    // One core cannot saturate the memory of a large machine.
    const PIECE: usize = 4 << 20;
    if from.len() <= PIECE {
        to.copy_from_slice(from);
    } else {
        for_each_mut(to.chunks_mut(PIECE), |piece, to| {
            to.copy_from_slice(&from[piece * PIECE..][..to.len()]);
        });
    }
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Buffer>>> {
        Ok(Memory::new(bytes).map(|memory| Box::new(memory) as Box<dyn Buffer>))
    }

    unsafe fn write(
        &self,
        buffer: &dyn Buffer,
        offset: usize,
        data: &[MaybeUninit<u8>],
    ) -> Result<Progress> {
        // SAFETY: the caller has the sole use of this range of the buffer.
        let to = unsafe {
            std::slice::from_raw_parts_mut(address(buffer).add(offset).cast(), data.len())
        };
        copy(data, to);
        Ok(Progress::Done)
    }

    unsafe fn read(
        &self,
        buffer: &dyn Buffer,
        offset: usize,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        // SAFETY: the buffer holds this range, and nobody is writing it.
        let from =
            unsafe { std::slice::from_raw_parts(address(buffer).add(offset).cast(), data.len()) };
        copy(from, data);
        Ok(())
    }

    fn compile(&self, kernel: &Verified, _: &LayoutClass) -> Result<Box<dyn Program>> {
        let pattern = match &kernel.pattern {
            ir::Pattern::Map => Pattern::Map(Map::new(kernel)),
            ir::Pattern::Groups(_) => {
                return Err(unsupported(self.info.to_string(), "work-groups".into()));
            }
            &ir::Pattern::ScatterAdd(op) => Pattern::ScatterAdd(ScatterAdd::new(kernel, op)),
            ir::Pattern::Sort(sorter) => Pattern::Sort(Sort::new(kernel, *sorter)),
            ir::Pattern::Reduce(reducer) => {
                Pattern::Reduce(Box::new(Reduce::new(kernel, &kernel.body, reducer)))
            }
            ir::Pattern::Rows(rows) => Pattern::Rows(Box::new(Rows::new(kernel, rows))),
            ir::Pattern::Product(product) => {
                Pattern::Product(Box::new(Product::new(kernel, product)))
            }
            ir::Pattern::Dense(dense) => Pattern::Dense(Dense::new(kernel, dense.step)),
            ir::Pattern::Sparse => Pattern::Sparse(Sparse::new(kernel)),
            ir::Pattern::Transforms(all) => {
                Pattern::Transforms(Box::new(Transforms::new(kernel, all)))
            }
            ir::Pattern::Scan(reducer) => Pattern::Scan(Box::new(Scan::new(kernel, reducer))),
        };
        Ok(Box::new(Compiled { listing: kernel.to_string(), pattern }))
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

struct Compiled {
    listing: String,
    pattern: Pattern,
}

enum Pattern {
    Map(Map),
    Sort(Sort),
    Reduce(Box<Reduce>),
    ScatterAdd(ScatterAdd),
    Rows(Box<Rows>),
    Scan(Box<Scan>),
    Product(Box<Product>),
    Dense(Dense),
    Sparse(Sparse),
    Transforms(Box<Transforms>),
}

impl Program for Compiled {
    fn source(&self) -> &str {
        &self.listing
    }

    fn schedule(&self, geometry: &Geometry) -> Schedule<'_> {
        let (kernel, scratch): (&dyn Kernel, usize) = match &self.pattern {
            Pattern::Map(map) => (map, 0),
            Pattern::ScatterAdd(scatter_add) => (scatter_add, 0),
            Pattern::Sort(sort) => (sort, sort.scratch(geometry)),
            Pattern::Reduce(reduce) => (&**reduce, reduce.scratch(geometry)),
            Pattern::Rows(rows) => (&**rows, rows.scratch(geometry)),
            Pattern::Product(product) => (&**product, product.scratch(geometry)),
            Pattern::Dense(dense) => (dense, 0),
            Pattern::Sparse(sparse) => (sparse, 0),
            Pattern::Transforms(all) => (&**all, all.scratch(geometry)),
            Pattern::Scan(scan) => (&**scan, scan.scratch(geometry)),
        };
        Schedule { kernels: few![kernel], scratch }
    }
}
