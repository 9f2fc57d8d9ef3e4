//! Elementwise operations: every one on every type's special values, and in random graphs.

use clarray::prelude::*;
use clarray_conformance::catalog::{CATALOG, Slot};
use clarray_conformance::differential::{Verdict, check_fusion, check_graph, for_all};
use clarray_conformance::strategy::{Flavour, Node, graph, shape, specials};
use clarray_conformance::subject::{device, max_elements, runner, seed};
use clarray_conformance::value::{DType, Dynamic, Prim, Value, types_of};
use ndarray::{Array1, ArrayD};

/// Operand number `which` of a type: every pair of special values, and then random ones.
fn column(dtype: DType, which: usize) -> ArrayD<Value> {
    let (specials, random) = (specials(dtype.part()), 150);
    let n = specials.len();
    let special = |i: usize| {
        let [re, im] = [[i, i / n], [i / n, i * 7 + i / n], [i * 5 + i / n * 3, i / 3]][which];
        let [re, im] = [specials[re % n], specials[im % n]];
        if dtype.is_complex() {
            Value::Complex(Complex::new(re.parts()[0], im.parts()[0]))
        } else {
            re
        }
    };
    let most_pairs = self::specials(Prim::F64).len().pow(2);
    let mut values: Vec<Value> = (0..most_pairs).map(special).collect();
    for flavour in [Flavour::Ordinary, Flavour::Wild] {
        values.extend(flavour.values(dtype, random, seed() * 3 + which as u64));
    }
    Array1::from(values).into_dyn()
}

/// Every operation that takes `dtype`, each applied once to operands on `device`.
fn everything(device: &Device, dtype: DType) -> (Vec<(Dynamic, ArrayD<Value>)>, Vec<Node>) {
    let (mut slots, mut nodes): (Vec<(Slot, usize)>, _) = (Vec::new(), Vec::new());
    for operation in CATALOG.iter().filter(|operation| operation.takes(dtype)) {
        let mut number = |slot| {
            slots.iter().position(|known| *known == slot).unwrap_or_else(|| {
                slots.push(slot);
                slots.len() - 1
            })
        };
        let args = operation.slots.iter().copied().zip(0..).map(&mut number).collect();
        nodes.push(Node::new(operation, dtype, args));
    }
    nodes.retain(|node| types_of(device).contains(&node.result));
    let leaf = |&(slot, which): &(Slot, usize)| {
        let values = column(slot.dtype(dtype), which);
        (Dynamic::upload(device, slot.dtype(dtype), &values).unwrap(), values)
    };
    (slots.iter().map(leaf).collect(), nodes)
}

fn check_everything(chosen: impl Fn(DType) -> bool) {
    let device = device();
    let check = |dtype| {
        let (leaves, nodes) = everything(&device, dtype);
        check_graph(&device, &leaves, &nodes).err().map(|fault| fault.to_string())
    };
    let faults: Vec<String> =
        types_of(&device).into_iter().filter(|&t| chosen(t)).filter_map(check).collect();
    assert!(faults.is_empty(), "on {device}:\n{}", faults.concat());
}

#[apply(check)]
fn every_operation_on_bool_and_integers_is_exact() {
    check_everything(|dtype| !dtype.part().is_float());
}

#[apply(check)]
fn every_operation_on_floats_keeps_its_bound() {
    check_everything(|dtype| dtype.part().is_float() && !dtype.is_complex());
}

#[apply(check)]
fn every_operation_on_complex_numbers_keeps_its_bound() {
    check_everything(DType::is_complex);
}

#[apply(check)]
fn random_graphs_over_random_views_agree_with_the_references() {
    let cases = (shape(max_elements().min(70_000)), graph(types_of(&device())));
    for_all(runner(500, 20), cases, |device, (shape, graph)| {
        let leaves = graph.leaves.iter().map(|(dtype, leaf)| leaf.make(device, *dtype, shape));
        let leaves = leaves.collect::<Result<Vec<_>, _>>()?;
        check_graph(device, &leaves, &graph.nodes)?;
        check_fusion(&leaves, &graph.nodes)
    });
}

/// Checks every operation on one type of integer and one of float, on `device`.
pub fn sample(device: &Device) -> Verdict {
    [Prim::I32, Prim::F32].into_iter().try_for_each(|prim| {
        let (leaves, nodes) = everything(device, DType::Prim(prim));
        check_graph(device, &leaves, &nodes)
    })
}

#[apply(check)]
fn a_nan_keeps_its_payload_and_its_sign() {
    let codes = Array::from_slice(&device(), &[0u32, 5, u32::MAX]).unwrap();
    let nans = codes.nan().eval().unwrap();
    let bits = nans.reinterpret::<u32>().unwrap().to_vec().unwrap();
    assert_eq!(bits, [0x7fc0_0000, 0x7fc0_0005, 0x7fff_ffff]);
    let signs = Array::from_slice(&device(), &[1.0f32, -1.0, -0.0]).unwrap();
    let signed = nans.copysign(signs).eval().unwrap();
    assert_eq!(signed.is_sign_negative().eval().unwrap().to_vec().unwrap(), [false, true, true]);
    if device().supports::<f64>() {
        let nans = codes.cast::<u64>().nan().eval().unwrap().reinterpret::<u64>().unwrap();
        assert_eq!(nans.to_vec().unwrap()[1], 0x7ff8_0000_0000_0005);
    }
}
