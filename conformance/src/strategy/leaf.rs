//! An operand: data seen through a view, made in the same way on a device and in `ndarray`.

use clarray::Result;
use clarray::prelude::*;
use ndarray::{ArrayD, Slice, SliceInfoElem};
use proptest::prelude::*;
use proptest::sample::select;

use super::Flavour;
use crate::value::{DType, Dynamic, Sample, Value, with_type};

/// How one axis of a view lies in the array behind it.
#[derive(Clone, Copy, Debug)]
struct Walk {
    /// Whether the axis has length 1, to be broadcast.
    stretched: bool,
    step: isize,
    /// The unused elements before and after it.
    margins: (usize, usize),
    /// Axes lie in memory in the order of this.
    order: u8,
}

/// The recipe for an operand that broadcasts to a shape.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// What it holds.
    pub flavour: Flavour,
    seed: u64,
    /// For each axis from the last. An axis with none is plain.
    walks: Vec<Walk>,
    /// The most axes that it has. With none it is passed as a scalar, and has no memory.
    rank: usize,
}

/// Operands with one of these flavours. They span the whole shape unless they `may_broadcast`.
pub fn leaf(flavours: &'static [Flavour], may_broadcast: bool) -> impl Strategy<Value = Leaf> {
    let step = select(&[1, 1, 1, 1, -1, 2, -3][..]);
    let margins = select(&[(0, 0), (0, 0), (1, 0), (0, 3), (4, 4), (16, 0)][..]);
    let walk = (proptest::bool::weighted(0.2), step, margins, 0..3u8);
    let walk = walk.prop_map(move |(stretched, step, margins, order)| Walk {
        stretched: stretched && may_broadcast,
        step,
        margins,
        order,
    });
    let walks = prop_oneof![1 => Just(Vec::new()), 2 => proptest::collection::vec(walk, 0..=5)];
    let rank = if may_broadcast { &[9, 9, 9, 9, 9, 2, 1, 0][..] } else { &[9] };
    (select(flavours), 0..1000u64, walks, select(rank))
        .prop_map(|(flavour, seed, walks, rank)| Leaf { flavour, seed, walks, rank })
}

impl Leaf {
    /// An operand that is the whole of an array in C order.
    pub fn plain(flavour: Flavour, seed: u64) -> Leaf {
        Leaf { flavour, seed, walks: Vec::new(), rank: usize::MAX }
    }

    /// The operand on a device, and its values.
    pub fn make(
        &self,
        device: &Device,
        dtype: DType,
        shape: &[usize],
    ) -> Result<(Dynamic, ArrayD<Value>)> {
        let shape = &shape[shape.len().saturating_sub(self.rank)..];
        let plain = Walk { stretched: false, step: 1, margins: (0, 0), order: 1 };
        let walk = |axis: usize| *self.walks.get(shape.len() - 1 - axis).unwrap_or(&plain);
        let mut in_memory: Vec<usize> = (0..shape.len()).collect();
        in_memory.sort_by_key(|&axis| walk(axis).order);
        let restore: Vec<usize> =
            (0..shape.len()).filter_map(|axis| in_memory.iter().position(|&a| a == axis)).collect();

        let (mut whole, mut slice) = (Vec::new(), Vec::new());
        for &axis in &in_memory {
            let Walk { stretched, mut step, mut margins, .. } = walk(axis);
            // Gaps on every axis would multiply the memory behind a large view.
            if whole.iter().product::<usize>()
                > 4 * in_memory[..whole.len()].iter().map(|&a| shape[a]).product::<usize>()
            {
                (step, margins) = (step.signum(), (0, 0));
            }
            let span = if stretched { 1 } else { shape[axis] } * step.unsigned_abs();
            whole.push(margins.0 + span + margins.1);
            slice.push(SliceInfoElem::from(Slice::from(margins.0..margins.0 + span).step_by(step)));
        }
        let data = self.flavour.values(dtype, whole.iter().product(), self.seed);
        let operand = with_type!(dtype, T in any => if self.rank == 0 {
            Dynamic::from(Expr::full(device, [], T::from_value(data[0])))
        } else {
            let data: Vec<T> = data.iter().map(|&value| T::from_value(value)).collect();
            let array = Array::from_slice(device, &data)?.reshape(&whole)?;
            array.slice(&slice)?.permuted_axes(&restore)?.into()
        });
        let values = ArrayD::from_shape_vec(whole, data).expect("the data fills the shape");
        Ok((operand, values.slice_move(&slice[..]).permuted_axes(restore)))
    }
}
