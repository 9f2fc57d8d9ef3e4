//! The operands of workloads, made once and kept for as long as a later workload wants them.

use std::any::{Any, TypeId};
use std::collections::HashMap;

use anyhow::Result;
use clarray::prelude::*;
use ndarray::{ArcArray, IxDyn};

use crate::data::{Sample, generate};
use crate::workload::Case;

/// An operand in host memory. Clones share it.
pub type HostArray<T> = ArcArray<T, IxDyn>;

/// Operands that differ only in shape are the same data.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    container: TypeId,
    dtype: &'static str,
    operand: usize,
    len: usize,
}

/// The operands in use on one device.
pub struct Inputs {
    device: Device,
    kept: HashMap<Key, Box<dyn Any>>,
}

impl Inputs {
    /// Starts with no operands.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), kept: HashMap::new() }
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    pub(crate) fn on_device<T: Sample>(
        &mut self,
        operand: usize,
        shape: &[usize],
    ) -> Result<Array<T>> {
        let device = self.device.clone();
        let flat: Array<T> = self.flat(operand, shape, |data: Vec<T>| {
            Ok(Array::from_slice(&device, data.as_slice())?)
        })?;
        Ok(flat.reshape(shape)?)
    }

    pub(crate) fn on_host<T: Sample>(
        &mut self,
        operand: usize,
        shape: &[usize],
    ) -> Result<HostArray<T>> {
        let flat = self.flat(operand, shape, |data: Vec<T>| Ok(ArcArray::from_vec(data)))?;
        Ok(flat.into_shape_with_order(shape)?)
    }

    pub(crate) fn all_on_host(&mut self, case: &Case) -> Result<Vec<HostArray<f32>>> {
        let shapes = case.shapes.iter().enumerate();
        shapes.map(|(k, shape)| self.on_host(k, shape)).collect()
    }

    fn flat<T: Sample, C: Any + Clone>(
        &mut self,
        operand: usize,
        shape: &[usize],
        store: impl FnOnce(Vec<T>) -> Result<C>,
    ) -> Result<C> {
        let len = shape.iter().product();
        let key = Key { container: TypeId::of::<C>(), dtype: T::NUMPY_NAME, operand, len };
        if let Some(kept) = self.kept.get(&key).and_then(|kept| kept.downcast_ref::<C>()) {
            return Ok(kept.clone());
        }
        let made = store(generate(operand, len))?;
        self.kept.insert(key, Box::new(made.clone()));
        Ok(made)
    }

    /// Frees pooled buffers, and the operands that none of `cases` reads.
    pub fn keep_for(&mut self, cases: &[Case]) {
        self.kept.retain(|key, _| {
            cases.iter().any(|case| {
                let shape = case.shapes.get(key.operand);
                case.dtype == key.dtype
                    && shape.is_some_and(|shape| shape.iter().product::<usize>() == key.len)
            })
        });
        self.device.trim();
    }
}
