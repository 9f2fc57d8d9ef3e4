//! Loops whose bounds depend on data, which may be wrong and must not hold up the device.

use clarray_core::dtype::{DType, Prim};
use clarray_core::ir::{Fault, Val};

use super::state::{Emitter, Instance, Int};
use crate::loops::affine::{Affine, LARGEST};
use crate::loops::nest::{Loop, Node, Role};
use crate::mistake::Result;

/// The most iterations of such a loop, each time that it runs.
const MAX_ITERATIONS: i128 = 1 << 32;

impl<'a> Emitter<'a> {
    /// The instances with the values that the limits of a loop have now.
    pub(super) fn with_limits(
        &mut self,
        each: &Loop,
        instances: &[Instance<'a>],
    ) -> Result<Vec<Instance<'a>>> {
        let mut instances = instances.to_vec();
        for symbol in each.bounds.iter().flat_map(Affine::symbols) {
            let Role::Limit(array) = self.nest.symbols[symbol].role else { continue };
            if !matches!(self.types.arrays[array], DType::Prim(prim) if !prim.is_float()) {
                let sites = Node::sites(&self.launch.root);
                let site = sites
                    .iter()
                    .find(|site| site.0.target.array == array)
                    .expect("it precedes the loop");
                let reason =
                    format!("a bound is an integer, and this is {}", self.types.arrays[array]);
                return Err(site.0.target.mark.of(self.sources).error(reason));
            }
            for instance in &mut instances {
                let value =
                    instance.temporaries[array].as_ref().expect("it precedes the loop").value()[0];
                let value = if value.ty() == Prim::U64 { value.min(LARGEST as f64) } else { value };
                instance.values[symbol] =
                    Some(Int::of(value.cast(Prim::I64).max(-LARGEST as f64).min(LARGEST as f64)));
            }
        }
        Ok(instances)
    }

    /// Opens a block around a ragged loop, which is left at once if the loop is too long or not needed.
    pub(super) fn open_ragged(
        &mut self,
        (first, last): &mut (Val<'a>, Val<'a>),
        instance: &Instance<'a>,
    ) {
        let block = self.builder.open_block();
        self.ragged.push(block);
        *last = last.min(f64::from(1 << 14) * LARGEST as f64);
        instance.is_active.inspect(|&is_active| block.exit_if(!is_active));
        let (count, most) =
            ((*last - *first).cast(Prim::U64) + 1.0, self.constant(Prim::U64, MAX_ITERATIONS));
        let is_too_long = first.le(*last) & most.lt(count);
        self.fault(Fault::Bounds, [is_too_long, count, most]);
    }
}
