//! Einstein's notation for sums of products.

use clarray_core::engine::Graph;
use clarray_core::error::{Result, invalid_here, shape_mismatch};
use clarray_core::layout::Layout;

use super::contraction::{Labelled, contract};
use crate::expr::{ArrayLike, AsGraph};
use crate::number::Number;
use crate::operands::operand;
use crate::tensor::Tensor;
use crate::types::Array;

/// The order is chosen in a time that grows as the cube of the number of operands.
const MOST_OPERANDS: usize = 64;
/// A letter's label is its code. Those of an ellipsis's axes come after, from its last axis on.
const LETTERS: usize = 128;

/// The letters of one operand, and where an ellipsis stands among them.
struct Subscripts {
    letters: Vec<usize>,
    ellipsis: Option<usize>,
}

impl Subscripts {
    fn parse(text: &str) -> Result<Subscripts, String> {
        let letters = text.replacen("...", "", 1);
        if let Some(other) = letters.chars().find(|letter| !letter.is_ascii_alphabetic()) {
            return Err(format!(
                "{other:?} in {text:?} is neither a letter nor part of one \"...\""
            ));
        }
        Ok(Subscripts {
            letters: letters.bytes().map(usize::from).collect(),
            ellipsis: text.find("..."),
        })
    }

    /// The labels, where the ellipsis stands for so many axes.
    fn labels(&self, hidden: usize) -> Vec<usize> {
        let (before, after) = self.letters.split_at(self.ellipsis.unwrap_or(0));
        before
            .iter()
            .copied()
            .chain((LETTERS..LETTERS + hidden).rev())
            .chain(after.iter().copied())
            .collect()
    }
}

/// The labels of each operand's axes, and those of the result.
fn parse(text: &str, shapes: &[&[usize]]) -> Result<(Vec<Vec<usize>>, Vec<usize>), String> {
    let text: String = text.split_whitespace().collect();
    let (inputs, output) = text.split_once("->").map_or((&text[..], None), |(a, b)| (a, Some(b)));
    let count = inputs.split(',').count();
    if count != shapes.len() || count > MOST_OPERANDS {
        return Err(format!(
            "it names {count} operands, {} were given, and the limit is {MOST_OPERANDS}",
            shapes.len()
        ));
    }
    let (mut labels, mut most_hidden) = (Vec::new(), 0);
    for (text, shape) in inputs.split(',').zip(shapes) {
        let own = Subscripts::parse(text)?;
        let hidden = shape
            .len()
            .checked_sub(own.letters.len())
            .filter(|&it| it == 0 || own.ellipsis.is_some());
        let hidden = hidden.ok_or_else(|| format!("{text:?} does not fit shape {shape:?}"))?;
        labels.push(own.labels(hidden));
        most_hidden = most_hidden.max(hidden);
    }
    let uses = |label: usize| labels.iter().flatten().filter(|&&own| own == label).count();
    let result = match output {
        Some(text) => Subscripts::parse(text)?,
        None => Subscripts {
            letters: (0..LETTERS).filter(|&it| uses(it) == 1).collect(),
            ellipsis: Some(0),
        },
    };
    if most_hidden > 0 && result.ellipsis.is_none() {
        return Err(
            "the result needs a \"...\" for the axes that those of the operands stand for".into()
        );
    }
    for (at, &label) in result.letters.iter().enumerate() {
        if uses(label) == 0 || result.letters[..at].contains(&label) {
            return Err(format!(
                "{:?} must stand in an operand, and only once in the result",
                label as u8 as char
            ));
        }
    }
    let result = result.labels(most_hidden);
    Ok((labels, result))
}

/// The diagonal of the axes that have one label, without those that are broadcast.
fn simplified(tensor: &Tensor, all: &[usize], lens: &[usize]) -> Labelled {
    let is_kept = |&axis: &usize| {
        !all[..axis].contains(&all[axis]) && tensor.shape()[axis] == lens[all[axis]]
    };
    let axes = Vec::from_iter((0..all.len()).filter(is_kept));
    let diagonal = |whole: &Layout| {
        let alike = |axis: usize| (0..all.len()).filter(move |&other| all[other] == all[axis]);
        let strides =
            axes.iter().map(|&axis| alike(axis).map(|other| whole.strides[other]).sum()).collect();
        Layout { strides, ..whole.select_axes(axes.iter().copied()) }
    };
    Labelled { tensor: tensor.view(diagonal), labels: axes.iter().map(|&axis| all[axis]).collect() }
}

#[track_caller]
fn evaluate(subscripts: &str, graphs: &[Graph]) -> Result<Tensor> {
    let tensors = graphs.iter().map(operand).collect::<Result<Vec<_>>>()?;
    let shapes = Vec::from_iter(tensors.iter().map(Tensor::shape));
    let (labels, result) = match parse(subscripts, &shapes) {
        Ok(parsed) => parsed,
        Err(reason) => return Err(invalid_here("einsum", format!("in {subscripts:?}, {reason}"))),
    };
    // For each label its length, and the operand that has set it.
    let mut lens = vec![(1, 0); labels.iter().flatten().max().map_or(0, |last| last + 1)];
    for (number, (own, shape)) in labels.iter().zip(&shapes).enumerate() {
        graphs[0].check_beside("einsum", &graphs[number])?;
        for (&label, &len) in own.iter().zip(*shape) {
            let (known, owner) = lens[label];
            let first = own.iter().position(|&it| it == label).expect("it is there");
            if len != shape[first] || len != known && len != 1 && known != 1 {
                return Err(shape_mismatch(
                    "einsum",
                    shapes[if len == shape[first] { owner } else { number }],
                    shape,
                ));
            }
            lens[label] = if known == 1 { (len, number) } else { (known, owner) };
        }
    }
    let lens = Vec::from_iter(lens.into_iter().map(|pair| pair.0));
    contract(
        tensors.iter().zip(&labels).map(|(it, own)| simplified(it, own, &lens)).collect(),
        &result,
        &lens,
    )
}

/// A sum of products in Einstein's notation, as NumPy reads it.
///
/// A letter that is not after the `->` is summed over, and one that an operand repeats takes a
/// diagonal. `...` stands for further axes, which broadcast. Without `->` the result has the letters that
/// stand once, in alphabetical order. Up to 64 operands are contracted two at a time, in the order that
/// keeps the intermediate results small.
///
/// ```
/// # use clarray::{linalg::einsum, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::arange(&device, 0, 4, 1)?.reshape([2, 2])?;
/// assert_eq!(einsum("ij,jk->ik", [&a, &a])?.to_vec()?, [2, 3, 6, 11]);
/// assert_eq!(einsum("ii", [&a])?.item()?, 3);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn einsum<A: ArrayLike<Elem: Number>>(
    subscripts: &str,
    operands: impl IntoIterator<Item = A>,
) -> Result<Array<A::Elem>> {
    evaluate(subscripts, &Vec::from_iter(operands.into_iter().map(AsGraph::into_graph)))?
        .into_array()
}
