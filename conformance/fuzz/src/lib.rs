//! What is done with each input of a fuzzer. Any input may be refused, but none may panic, hang or
//! end in an internal error.
//!
//! An input is several texts with a backquote between them, which no parser here gives a meaning.

use std::mem::MaybeUninit;
use std::sync::{Arc, LazyLock};

use clarray::kernel::{ElementwiseKernel, ReductionKernel, ScanKernel};
use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray::{DeviceInfo, Error, Result};
use clarray_core::backend::{Backend, Buffer, Program, Progress};
use clarray_core::device::{backend, open};
use clarray_core::geometry::LayoutClass;
use clarray_core::ir::Verified;
use clarray_opencl::Driver;
use clarray_opencl::runtime::{Recipe, Source};

static CPU: LazyLock<Device> = LazyLock::new(|| clarray::device("cpu").expect("it is built in"));

fn accepted<T>(outcome: Result<T>) -> Option<T> {
    match outcome {
        Err(error @ Error::Internal { .. }) => panic!("{error}"),
        Err(error) => {
            assert!(!error.to_string().is_empty());
            None
        }
        Ok(value) => Some(value),
    }
}

/// A preamble, parameters, and a body or the texts of a reduction or a scan. A kernel that takes
/// a scalar, a table of integers and an array of floats is also run.
pub fn text(input: &str) {
    let x = Array::from_slice(&CPU, &[0, 2, -1]).expect("there is room");
    let mut y = Array::from_slice(&CPU, &[0.5, f32::NAN, -3.0]).expect("there is room");
    match Vec::from_iter(input.split('`'))[..] {
        [preamble, parameters, body] => {
            let parsed = ElementwiseKernel::parse_with(preamble, parameters, body);
            let Some(mut kernel) = accepted(parsed) else { return };
            kernel.set_iteration_limit(20);
            accepted(kernel.run((2, &x, &mut y)).and_then(|()| y.to_vec()));
        }
        [preamble, parameters, map, reduce, neutral] => {
            let parsed =
                ReductionKernel::<f32>::parse_with(preamble, parameters, map, reduce, neutral);
            let Some(mut kernel) = accepted(parsed) else { return };
            kernel.set_iteration_limit(20);
            accepted(kernel.run((2, &x, &y)).and_then(|total| total.item()));
        }
        [preamble, parameters, input, scan, neutral, output] => {
            let parsed =
                ScanKernel::<i32>::parse_with(preamble, parameters, input, scan, neutral, output);
            let Some(mut kernel) = accepted(parsed) else { return };
            kernel.set_iteration_limit(20);
            accepted(kernel.run((2, &x, &mut y)).and_then(|()| y.to_vec()));
        }
        _ => {}
    }
}

/// A domain, instructions, and transformations, each of which is a letter and its arguments.
pub fn loops(input: &str) {
    static WITH_GROUPS: LazyLock<Device> = LazyLock::new(|| {
        let mut info = CPU.info().clone();
        (info.max_work_group_size, info.local_memory) = (256, 48 << 10);
        open(Arc::new(WithGroups(info)))
    });
    static CALLED: LazyLock<LoopKernel> = LazyLock::new(|| {
        LoopKernel::parse("{ [k]: 0<=k<n }", "<> t = x[k]; y[k] = t + k").expect("it is a kernel")
    });
    let mut parts = input.split('`');
    let (Some(domain), Some(instructions)) = (parts.next(), parts.next()) else { return };
    let parsed = LoopKernel::parse_with(&[("f", &CALLED)], domain, instructions);
    let Some(parsed) = accepted(parsed) else { return };
    let kernel = parts.take(16).fold(parsed, |kernel, step| {
        let (letter, rest) = step.split_at_checked(1).unwrap_or_default();
        let (name, more) = rest.split_once(' ').unwrap_or_default();
        let changed = match letter {
            "s" => kernel.split_iname(name, more.parse().unwrap_or(4)),
            "f" => kernel.fix_parameter(name, more.parse().unwrap_or(4)),
            "p" => kernel.add_prefetch(name, more),
            "o" => kernel.prioritize_loops(rest),
            "i" => kernel.with_type::<i32>(rest),
            _ => kernel.tag_inames(rest),
        };
        accepted(changed).unwrap_or(kernel)
    });
    for device in [&*CPU, &*WITH_GROUPS] {
        accepted(kernel.target(device).and_then(|kernel| kernel.source()));
    }
}

/// Build options, a macro and its value, a source, a build log, and the choice of a device.
pub fn options(input: &str) {
    let [options, name, value, source, log, choice] = Vec::from_iter(input.split('`'))[..] else {
        return;
    };
    let macros = Vec::from_iter((!name.is_empty()).then(|| (name.into(), value.into())));
    let recipe = Recipe { options: vec![options.into()], macros, ..Recipe::default() };
    let source = Source::of_text(source);
    for driver in [Driver::Pocl, Driver::Rusticl, Driver::Other] {
        if let Some(prepared) = accepted(recipe.prepare(&source, driver)) {
            assert!(!prepared.options.contains(['\0', '\n']) && !prepared.text.contains('\0'));
            assert!(prepared.translate(log, driver).lines().count() >= log.lines().count());
        }
    }
    accepted(clarray::device(choice));
}

/// The CPU backend, described as having work-groups. It refuses their IR once that is verified.
struct WithGroups(DeviceInfo);

impl Backend for WithGroups {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Buffer>>> {
        backend(&CPU).allocate(bytes)
    }

    unsafe fn write(&self, _: &dyn Buffer, _: usize, _: &[MaybeUninit<u8>]) -> Result<Progress> {
        unreachable!("nothing is run")
    }

    unsafe fn read(&self, _: &dyn Buffer, _: usize, _: &mut [MaybeUninit<u8>]) -> Result<()> {
        unreachable!("nothing is run")
    }

    fn compile(&self, kernel: &Verified, class: &LayoutClass) -> Result<Box<dyn Program>> {
        backend(&CPU).compile(kernel, class)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_seed_and_no_start_of_one_is_a_fault() {
        let targets = [super::text, super::loops, super::options];
        for (name, target) in ["text", "loops", "options"].into_iter().zip(targets) {
            let folder = format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"));
            let files = Vec::from_iter(std::fs::read_dir(folder).unwrap());
            assert!(!files.is_empty());
            for file in files {
                let seed = std::fs::read_to_string(file.unwrap().path()).unwrap();
                let ends = seed.char_indices().map(|(at, _)| at).step_by(7);
                ends.chain([seed.len()]).for_each(|end| target(&seed[..end]));
            }
        }
    }
}
