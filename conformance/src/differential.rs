//! Compares a device with the CPU backend, and the CPU backend with the model.
//!
//! A graph is judged one operation at a time, on the operands that the device itself computed.
//! So each result is held to its own operation's bound, however the graph magnifies errors.

use std::fmt::{Debug, Write};

use clarray::{Device, DeviceKind};
use ndarray::{ArrayD, ArrayViewD};
use proptest::prelude::*;
use proptest::test_runner::TestError;

use crate::cases::{Cases, has_killed};
use crate::identical;
use crate::journal::measured;
use crate::strategy::Node;
use crate::subject::{device, isolated, reference};
use crate::tolerance::{self, Bound, Promise, ulps_between};
use crate::value::{Dynamic, Value};

/// What was wrong, if anything.
pub type Verdict = Result<(), Box<dyn std::error::Error>>;

/// Runs `check` on generated cases. A failure is shrunk, and then printed with the device and
/// the source of the kernels that it ran.
pub fn for_all<S: Strategy>(
    mut runner: Cases,
    cases: S,
    check: impl Fn(&Device, &S::Value) -> Verdict,
) {
    let device = device();
    let run = |case| check(&device, &case).map_err(|fault| TestCaseError::fail(fault.to_string()));
    match runner.run(&cases, run) {
        Ok(()) => {}
        Err(TestError::Fail(fault, case)) => report(&device, &fault, &case, check),
        Err(error) => panic!("{error}"),
    }
}

fn report<C: Debug>(
    device: &Device,
    fault: &dyn std::fmt::Display,
    case: &C,
    check: impl Fn(&Device, &C) -> Verdict,
) {
    let alone = isolated(device);
    alone.set_profiling(true);
    // It is run again only to record its kernels, and the fault may have been a panic.
    if !has_killed() {
        let _ =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&alone, case).is_ok()));
    }
    let mut sources: Vec<String> =
        alone.take_profile().kernels.into_iter().map(|k| k.source).collect();
    sources.sort();
    sources.dedup();
    let seed = crate::subject::seed();
    panic!("{fault}\non {device}, seed {seed}, in the case {case:?}\n\n{}", sources.join("\n"));
}

/// Applies `nodes` to `leaves`, which come with their values, and returns every value's expression.
fn build(leaves: &[(Dynamic, ArrayD<Value>)], nodes: &[Node]) -> Vec<Dynamic> {
    let mut exprs: Vec<Dynamic> = leaves.iter().map(|leaf| leaf.0.clone()).collect();
    for node in nodes {
        let args: Vec<Dynamic> = node.args.iter().map(|&arg| exprs[arg].clone()).collect();
        exprs.push((node.operation.apply)(node.dtype, &args));
    }
    exprs
}

/// Checks every node of a graph whose leaves are on `device`.
pub fn check_graph(
    device: &Device,
    leaves: &[(Dynamic, ArrayD<Value>)],
    nodes: &[Node],
) -> Verdict {
    let exprs = build(leaves, nodes);
    let mut values: Vec<ArrayD<Value>> = leaves.iter().map(|leaf| leaf.1.clone()).collect();
    values.extend(Dynamic::read_all(&exprs[leaves.len()..])?);
    let mut faults = String::new();
    for (node, at) in nodes.iter().zip(leaves.len()..) {
        let args: Vec<&ArrayD<Value>> = node.args.iter().map(|&arg| &values[arg]).collect();
        if let Err(fault) = check_node(device, node, &args, &values[at]) {
            writeln!(faults, "v{at} = {node:?}: {fault}")?;
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.into()) }
}

/// Checks that a graph's last value is the same when it is the only one to be stored.
pub fn check_fusion(leaves: &[(Dynamic, ArrayD<Value>)], nodes: &[Node]) -> Verdict {
    let exprs = build(leaves, nodes);
    let (Some(last), Some(beside)) =
        (exprs.last(), Dynamic::read_all(&exprs[leaves.len()..])?.pop())
    else {
        return Ok(());
    };
    match last.read()?.iter().zip(&beside).find(|(a, b)| !Bound::EXACT.admits(last.dtype, **a, **b))
    {
        Some((alone, beside)) => {
            Err(format!("the last value is {alone:?} alone, and {beside:?} among all").into())
        }
        None => Ok(()),
    }
}

fn check_node(
    device: &Device,
    node: &Node,
    args: &[&ArrayD<Value>],
    got: &ArrayD<Value>,
) -> Verdict {
    let shape = args
        .iter()
        .fold(ArrayD::<f32>::zeros(vec![]), |all, arg| &all + &ArrayD::<f32>::zeros(arg.shape()));
    if got.shape() != shape.shape() {
        return Err(
            format!("the shape is {:?}, and should be {:?}", got.shape(), shape.shape()).into()
        );
    }
    let (cpu, name) = (reference(), node.operation.name);
    let stretched: Vec<ArrayViewD<'_, Value>> =
        args.iter().filter_map(|arg| arg.broadcast(got.shape())).collect();
    let on_cpu = if device.info().kind == DeviceKind::Host {
        got.clone()
    } else {
        let slots = node.operation.slots.iter().zip(args);
        let operands = slots.map(|(slot, arg)| Dynamic::upload(&cpu, slot.dtype(node.dtype), arg));
        (node.operation.apply)(node.dtype, &operands.collect::<Result<Vec<_>, _>>()?).read()?
    };

    let (mut operands, mut faults) =
        (stretched.iter().map(|arg| arg.iter()).collect::<Vec<_>>(), Vec::new());
    let [by_cpu, by_device] = [&cpu, device].map(|on| Promise::of(on.info(), name, node.dtype));
    let mut args = Vec::new();
    for (i, (&got, &on_cpu)) in got.iter().zip(&on_cpu).enumerate() {
        args.clear();
        args.extend(operands.iter_mut().filter_map(|operand| operand.next()));
        let Some(of_cpu) = by_cpu.bound(&args, on_cpu) else { continue };
        if let Some(want) = crate::model::elementwise(name, node.dtype, node.result, &args)
            && !of_cpu.plus(tolerance::of_model(node.result, want, of_cpu)).admits(
                node.result,
                on_cpu,
                want,
            )
        {
            let fault = format!(
                "at {i}, of {args:?}, the CPU backend gives {on_cpu:?} and the model {want:?}"
            );
            faults.push((ulps_between(node.result, on_cpu, want), fault));
        }
        // This holds a device to something even where its bits may differ.
        let of_device = by_device.bound(&args, on_cpu);
        if of_device.is_some_and(|bound| !bound.plus(of_cpu).admits(node.result, got, on_cpu)) {
            let fault = format!(
                "at {i}, of {args:?}, the device gives {got:?} and the CPU backend {on_cpu:?}"
            );
            faults.push((ulps_between(node.result, got, on_cpu), fault));
        }
    }
    faults.sort_by(|a, b| b.0.total_cmp(&a.0));
    let is_excused =
        [node.dtype, node.result].iter().any(|dtype| identical::is_excused(device, dtype.part()));
    let operation = format!("{name} of {}", node.dtype);
    let bits = identical::compare(
        (device, is_excused),
        (&operation, node.result),
        got.iter().zip(&on_cpu),
    );
    let Some(&(worst, _)) = faults.first() else { return bits };
    let mut text = format!("{} wrong", faults.len());
    if node.result.part().is_float() {
        measured(format!("{name} {}", node.dtype), worst);
        write!(text, ", by up to {worst} ULP")?;
    }
    faults.iter().take(3).try_for_each(|(_, fault)| write!(text, "\n  {fault}"))?;
    Err(text.into())
}
