//! The text of a loop kernel, and the kernels that it calls.

use std::sync::Arc;

use clarray_core::error::{Result, invalid};
use clarray_core::order::sort_by;

use super::nest::{Nest, Role, listed};

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Text {
    pub domain: Arc<str>,
    pub instructions: Arc<str>,
    pub functions: Vec<Function>,
}

/// A kernel as another calls it.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Function {
    pub name: String,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Those of the inputs that are numbers.
    pub scalars: Vec<String>,
    /// The sizes that `fix_parameter` has compiled in.
    pub fixed: Vec<(String, usize)>,
    pub text: Arc<Text>,
}

fn names(list: &str) -> Vec<String> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect()
}

impl Function {
    /// `signature` is a name, or has the form `y, z = name(a, b)`.
    pub fn new(signature: &str, text: Arc<Text>, nest: &Nest) -> Result<Function> {
        let arrays = || nest.arrays.iter().filter(|array| !array.is_temporary);
        let scalars =
            nest.symbols.iter().filter(|symbol| matches!(symbol.role, Role::Size | Role::Scalar));
        let scalars: Vec<String> = scalars.map(|symbol| symbol.text.clone()).collect();
        let read = arrays().filter(|array| array.is_read).map(|array| array.name.clone());
        let mut inputs: Vec<String> = read.chain(scalars.clone()).collect();
        let mut outputs: Vec<String> =
            arrays().filter(|array| array.is_written).map(|array| array.name.clone()).collect();
        sort_by(&mut inputs, Ord::cmp);
        sort_by(&mut outputs, Ord::cmp);

        let mut name = signature.trim();
        if let Some((left, call)) = signature.split_once('=') {
            let refuse =
                |reason: String| Err(invalid("parse_with", format!("in {signature:?}, {reason}")));
            let Some((own, right)) =
                call.trim().strip_suffix(')').and_then(|call| call.split_once('('))
            else {
                return refuse("expected a signature such as `y = f(n, x)`".into());
            };
            let (left, right) = (names(left), names(right));
            let is_known = |name: &String| inputs.contains(name) || outputs.contains(name);
            if let Some(stray) = right.iter().find(|name| !is_known(name)) {
                let all = listed(inputs.iter().chain(&outputs).map(String::as_str));
                return refuse(format!(
                    "`{stray}` is no argument of the kernel, whose arguments are {all}"
                ));
            } else if let Some(stray) = left.iter().find(|name| !outputs.contains(name)) {
                return refuse(format!("the kernel does not write `{stray}`"));
            } else if let Some(missing) =
                inputs.iter().find(|name| !right.contains(name) && !outputs.contains(name))
            {
                return refuse(format!("the kernel's input `{missing}` is missing"));
            }
            (name, inputs, outputs) = (own.trim(), right, left);
        }
        let fixed = nest.symbols.iter().filter_map(|symbol| match symbol.role {
            Role::Fixed(value) => Some((symbol.text.clone(), value)),
            _ => None,
        });
        Ok(Function { name: name.into(), inputs, outputs, scalars, fixed: fixed.collect(), text })
    }

    /// How it is called, for an error.
    pub fn signature(&self) -> String {
        format!("`{} = {}({})`", self.outputs.join(", "), self.name, self.inputs.join(", "))
    }
}
