//! Writes: they read old values wherever source and destination overlap, and show through
//! nothing else.

use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements};
use ndarray::{ArrayD, ArrayViewMutD, Zip};
use proptest::collection::vec;
use proptest::prelude::*;

use super::generate::{Placement, Slicing, for_all, placements, shapes, slicings};
use super::{assert_holds, counting, values};

/// Where the values of a write come from.
#[derive(Clone, Debug)]
enum Source {
    Scalar,
    /// Another array, which lacks this many leading axes.
    Other(Placement, usize),
    /// The elements that are written.
    InStep,
    /// Those elements, reversed along every axis.
    Mirrored,
    /// A run of the whole array in C order, which starts at this element if there is room.
    Shifted(usize),
    /// The first of the elements that are written, along every axis but the last.
    FirstRow,
}

#[derive(Clone, Copy, Debug)]
enum Write {
    Assign,
    AssignAt,
    AssignWhere,
    Subtract,
    CopyFromSlice,
}

/// Something that can see an array's memory when it is written.
#[derive(Clone, Copy, Debug)]
enum Witness {
    Clone,
    View,
    Expression,
    /// The source of the write, of which only a clone is passed.
    Source,
}

#[derive(Clone, Debug)]
struct Step {
    /// Each is a `slice_mut` of the one before.
    parts: Vec<Slicing>,
    source: Source,
    write: Write,
    witness: Option<Witness>,
}

fn steps() -> impl Strategy<Value = Step> {
    use proptest::sample::select;
    let source = prop_oneof![
        Just(Source::Scalar),
        (placements(), 0..3usize).prop_map(|(placement, fewer)| Source::Other(placement, fewer)),
        Just(Source::InStep),
        Just(Source::Mirrored),
        (0..5usize).prop_map(Source::Shifted),
        Just(Source::FirstRow),
    ];
    let write = select(vec![
        Write::Assign,
        Write::AssignAt,
        Write::AssignWhere,
        Write::Subtract,
        Write::CopyFromSlice,
    ]);
    let witness = select(vec![Witness::Clone, Witness::View, Witness::Expression, Witness::Source]);
    (vec(slicings(), 0..3), source, write, proptest::option::weighted(0.4, witness))
        .prop_map(|(parts, source, write, witness)| Step { parts, source, write, witness })
}

/// A source for a write to `part` of `whole`.
fn source(source: &Source, whole: &Array<i32>, part: &Array<i32>) -> Expr<i32> {
    let (shape, rank) = (part.shape(), part.ndim());
    let view = match *source {
        Source::Scalar => return Expr::full(&device(), [], -7),
        Source::Other(ref placement, fewer) => {
            placement.twins(&device(), &shape[fewer.min(rank)..], 50_000).0
        }
        Source::InStep => part.clone(),
        Source::Mirrored => part.flip((0..rank).collect::<Vec<_>>()).unwrap(),
        Source::Shifted(by) => {
            let start = by % (whole.len() - part.len() + 1);
            let run = whole.flatten().unwrap().slice(s![start..start + part.len()]).unwrap();
            run.reshape(shape).unwrap()
        }
        Source::FirstRow => (1..rank).fold(part.clone(), |row, next| {
            row.split_at(next - 1, shape[next - 1].min(1)).unwrap().0
        }),
    };
    view + 1
}

/// Does a write to an `Array` or an `ArrayViewMut`, which share no trait.
macro_rules! write_to {
    ($target:expr, $write:expr, $source:expr, $data:expr) => {
        match $write {
            Write::Assign => $target.assign($source).unwrap(),
            Write::AssignAt => {
                let backwards = vec![ndarray::Slice::new(0, None, -1).into(); $target.ndim()];
                $target.assign_at(backwards, $source).unwrap()
            }
            Write::AssignWhere => $target.assign_where((&$target & 1).equal(0), $source).unwrap(),
            Write::Subtract => $target -= $source,
            Write::CopyFromSlice => $target.copy_from_slice($data).unwrap(),
        }
    };
}

fn write_on_host(mut part: ArrayViewMutD<'_, i32>, write: Write, source: &ArrayD<i32>) {
    if let Write::AssignAt = write {
        (0..part.ndim()).for_each(|axis| part.invert_axis(Axis(axis)));
    }
    Zip::from(part).and_broadcast(source).for_each(|old, &new| match write {
        Write::AssignWhere if *old & 1 == 1 => {}
        Write::Subtract => *old -= new,
        _ => *old = new,
    });
}

/// Does a step to both arrays, and returns its witness with the values that it must keep.
fn run(
    step: &Step,
    array: &mut Array<i32>,
    host: &mut ArrayD<i32>,
) -> Option<(Expr<i32>, ArrayD<i32>)> {
    let (mut part, mut slices) = (array.clone(), Vec::new());
    for slicing in &step.parts {
        slices.push(slicing.fit(part.shape()));
        part = part.slice(&slices[slices.len() - 1]).unwrap();
    }
    let source = source(&step.source, array, &part);
    let old = source.eval().unwrap().to_ndarray().unwrap();
    let data: Vec<i32> = old.broadcast(part.shape()).unwrap().iter().copied().collect();
    drop(part);
    let witness = step.witness.map(|witness| match witness {
        Witness::Clone => (array.clone().into(), host.clone()),
        Witness::View => (array.t().into(), host.t().to_owned()),
        Witness::Expression => (&*array + 1, &*host + 1),
        Witness::Source => (source.clone(), old.clone()),
    });

    let host_part = slices.iter().fold(host.view_mut(), |part, slice| part.slice_move(&slice[..]));
    write_on_host(host_part, step.write, &old);
    match &slices[..] {
        [] => write_to!(*array, step.write, source, &data),
        [outer, rest @ ..] => {
            let mut view = array.slice_mut(outer).unwrap();
            if let [inner] = rest {
                let mut nested = view.slice_mut(inner).unwrap();
                write_to!(nested, step.write, source, &data);
                assert_holds(&nested, &host.slice(&outer[..]).slice(&inner[..]));
            } else {
                write_to!(view, step.write, source, &data);
            }
            assert_holds(&view, &host.slice(&outer[..]));
        }
    }
    witness
}

#[apply(check)]
fn writes_read_old_values_and_leave_every_other_value_as_it_was() {
    // Only an array in C order stays itself when it is flattened for a shifted source.
    let placement = proptest::option::weighted(0.6, placements());
    for_all((3000, 20), (shapes(), placement, vec(steps(), 1..4)), |(shape, placement, steps)| {
        let mut array =
            placement.map_or_else(|| counting(&shape), |p| p.twins(&device(), &shape, 0).0);
        let mut host = array.to_ndarray().unwrap();
        let mut witnesses = Vec::new();
        for step in &steps {
            witnesses.extend(run(step, &mut array, &mut host));
            assert_holds(&array, &host);
        }
        for (witness, want) in witnesses {
            assert_holds(&witness.eval().unwrap(), &want);
        }
    });
}

#[apply(check)]
fn an_expression_that_is_kept_keeps_its_value_when_its_input_is_assigned_from_it() {
    let mut x = counting(&[3]);
    let kept = &x + 1;
    x.assign(&kept * 2).unwrap();
    assert_eq!((values(x), values(kept)), (vec![2, 4, 6], vec![1, 2, 3]));
}

#[apply(check)]
fn a_square_array_can_be_updated_from_its_own_transpose() {
    let mut x = counting(&[40, 40]);
    let host = x.to_ndarray().unwrap();
    x -= x.t();
    assert_holds(&x, &(&host - &host.t()));
}

#[apply(check)]
fn a_long_array_can_be_shifted_by_assigning_one_part_from_another() {
    let len = max_elements();
    for (to, from) in [(s![1..], s![..-1]), (s![..-1], s![1..]), (s![100..], s![..-100])] {
        let mut x = counting(&[len]);
        let mut want = x.to_ndarray().unwrap();
        let moved = want.slice(from).to_owned();
        want.slice_mut(to).assign(&moved);
        x.assign_at(to, x.slice(from).unwrap()).unwrap();
        assert_holds(&x, &want);
    }
}

#[apply(check)]
fn a_clone_of_a_borrowed_part_keeps_its_values() {
    let mut x = counting(&[4]);
    let mut tail = x.slice_mut(s![2..]).unwrap();
    let before = tail.clone();
    tail *= 10;
    tail += &before;
    assert_eq!((values(x), values(before)), (vec![0, 1, 22, 33], vec![2, 3]));
}

#[apply(check)]
fn an_array_can_be_assigned_from_its_own_bytes() {
    let mut x = counting(&[1030]);
    x.assign(x.reinterpret::<u32>().unwrap().cast::<i32>() + 1).unwrap();
    let bytes = values(x.reinterpret::<u8>().unwrap());
    assert_eq!(values(&x), (1..=1030).collect::<Vec<_>>());
    x.assign(x.reinterpret::<u8>().unwrap().slice(s![..1030]).unwrap()).unwrap();
    assert_eq!(values(x), bytes[..1030].iter().map(|&byte| byte.into()).collect::<Vec<i32>>());
}

#[apply(check)]
fn every_compound_assignment_matches_its_operator() {
    let mut x = counting(&[3]);
    let mut host = x.to_ndarray().unwrap();
    macro_rules! both {
        ($($operator:tt $value:literal),*) => {$(
            x $operator $value;
            host $operator $value;
            assert_holds(&x, &host);
        )*};
    }
    both!(+= 9, *= 37, -= 400, /= 2, %= 23, <<= 3, >>= 1, |= 3, &= 0x7d, ^= 0x15);
}

#[apply(check)]
fn a_copy_between_parts_that_lie_apart_takes_no_memory() {
    let device = isolated(&device());
    let mut x = Array::from_slice(&device, &[1, 2, 3, 4]).unwrap();
    let before = device.stats().allocations;
    x.assign_at(s![2..], x.slice(s![..2]).unwrap()).unwrap();
    x.slice_mut(s![..1]).unwrap().copy_from_slice(&[9]).unwrap();
    assert_eq!((device.stats().allocations, values(x)), (before, vec![9, 2, 1, 2]));
}
