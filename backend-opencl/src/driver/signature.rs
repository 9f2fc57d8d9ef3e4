//! The kernels of a program and their parameters, as the driver describes them.

use std::fmt;

use clarray_core::order;

use super::call::Outcome;
use super::codes::*;
use super::handles::{DeviceId, Kernel, Program};
use super::query::{number, text};

#[derive(Clone)]
pub struct Signature {
    /// What the driver calls it.
    pub name: String,
    /// `None` if the driver does not describe them.
    pub parameters: Option<Vec<Parameter>>,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub type_name: String,
    pub space: u32,
    pub access: u32,
    pub qualifiers: u64,
}

impl Signature {
    /// What the source calls it. PoCL's headers add a prefix to each name of a built-in function, such as `step`.
    pub fn written_name(&self) -> &str {
        self.name.strip_prefix("_cl_").unwrap_or(&self.name)
    }
}

impl Program {
    pub(crate) fn kernel_names(&self, device: DeviceId) -> Outcome<Vec<String>> {
        let list = text(&self.ask(device, CL_PROGRAM_KERNEL_NAMES)?);
        let names = list.split(';').map(str::trim).filter(|name| !name.is_empty());
        let mut names: Vec<_> = names.map(String::from).collect();
        order::sort_by(&mut names, Ord::cmp);
        Ok(names)
    }

    /// In the order of their names.
    pub(crate) fn signatures(&self, device: DeviceId) -> Outcome<Vec<Signature>> {
        let parameters = |name: &str| {
            let kernel = self.kernel(name).ok()?;
            (0..kernel.arity(device).ok()?).map(|index| kernel.parameter(index)).collect()
        };
        let names = self.kernel_names(device)?.into_iter();
        Ok(names.map(|name| Signature { parameters: parameters(&name), name }).collect())
    }
}

impl Kernel {
    pub fn arity(&self, device: DeviceId) -> Outcome<usize> {
        Ok(number(&self.ask(device, CL_KERNEL_NUM_ARGS)?).unwrap_or(0) as usize)
    }

    fn parameter(&self, index: usize) -> Option<Parameter> {
        let ask = |query| self.ask_parameter(index, query).ok();
        Some(Parameter {
            name: text(&ask(CL_KERNEL_ARG_NAME)?),
            type_name: Some(text(&ask(CL_KERNEL_ARG_TYPE_NAME)?))
                .filter(|name| !name.is_empty())?,
            space: number(&ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?)? as u32,
            access: number(&ask(CL_KERNEL_ARG_ACCESS_QUALIFIER)?)? as u32,
            qualifiers: number(&ask(CL_KERNEL_ARG_TYPE_QUALIFIER)?)?,
        })
    }
}

impl Parameter {
    /// What the driver answered when the program was built from source.
    pub fn answer(&self, query: u32) -> Vec<u8> {
        match query {
            CL_KERNEL_ARG_NAME => self.name.clone().into(),
            CL_KERNEL_ARG_TYPE_NAME => self.type_name.clone().into(),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => self.space.to_ne_bytes().into(),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => self.access.to_ne_bytes().into(),
            _ => self.qualifiers.to_ne_bytes().into(),
        }
    }
}

impl fmt::Display for Parameter {
    /// As it would be declared.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_const = self.qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0;
        let prefix = match (self.access, self.space) {
            (CL_KERNEL_ARG_ACCESS_READ_ONLY, _) => "read_only ",
            (CL_KERNEL_ARG_ACCESS_WRITE_ONLY, _) => "write_only ",
            (CL_KERNEL_ARG_ACCESS_READ_WRITE, _) => "read_write ",
            (_, CL_KERNEL_ARG_ADDRESS_GLOBAL) if is_const => "global const ",
            (_, CL_KERNEL_ARG_ADDRESS_GLOBAL) => "global ",
            (_, CL_KERNEL_ARG_ADDRESS_CONSTANT) => "constant ",
            (_, CL_KERNEL_ARG_ADDRESS_LOCAL) => "local ",
            _ => "",
        };
        write!(f, "{prefix}{} {}", self.type_name, self.name)
    }
}
