//! One field of each element of an array of structs.

use clarray_core::dtype::DType;
use clarray_core::engine::Graph;
use clarray_core::error::{Result, invalid};

use super::Struct;
use crate::element::Element;
use crate::types::Expr;

fn field(graph: &Graph, path: &str, wanted: DType) -> Result<Graph> {
    let (mut dtype, mut first) = (graph.dtype, 0);
    for name in path.split('.') {
        let DType::Struct(record) = dtype else {
            return Err(invalid("field", format!("{dtype} is no struct, so it has no `{name}`")));
        };
        let missing = || invalid("field", format!("there is no `{name}` in {record:?}"));
        let (member, skipped) = record.member(name).ok_or_else(missing)?;
        (dtype, first) = (member.dtype, first + skipped);
    }
    if dtype != wanted {
        return Err(invalid("field", format!("`{path}` has type {dtype}, not {wanted}")));
    }
    Ok(graph.clone().fields(first, dtype))
}

on_both!(
    impl<T: Struct> Both<T> {
        /// The field of this name in each element, or with dots a field of a field.
        ///
        /// A wrong name or type is an error when the expression runs. With
        /// [`map(|p| p.mass)`](Self::map) the compiler checks both.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// #[derive(Clone, Copy, Element)]
        /// #[repr(C)]
        /// struct Hit {
        ///     channel: u8,
        ///     energy: f32,
        /// }
        ///
        /// let hits = [Hit { channel: 1, energy: 2.5 }, Hit { channel: 7, energy: 4.0 }];
        /// let hits = Array::from_slice(&device, &hits)?;
        /// assert_eq!(hits.field::<f32>("energy").sum()?.item()?, 6.5);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn field<F: Element>(&self, name: &str) -> Expr<F> {
            Expr::or_failed(field(&self.graph, name, F::DTYPE))
        }
    }
);
