//! `take` and `put` in their three forms, and what an index out of bounds does.

use clarray::Result;
use clarray::prelude::*;
use clarray_conformance::subject::{device, reference};
use ndarray::{ArrayD, Dimension};
use proptest::collection::vec;
use proptest::prelude::*;

use super::generate::{Placement, for_all, placements, shapes_with_axis};
use super::{assert_fails, assert_holds, counting, tabulate, values, vector};

const OUT_OF_BOUNDS: &[&str] = &["out of bounds"];

#[derive(Clone, Copy, Debug)]
enum Form {
    Flat,
    Axis,
    Along,
}

/// An array, and indices into it.
#[derive(Clone, Debug)]
struct Case {
    shape: Vec<usize>,
    axis: usize,
    placement: Placement,
    form: Form,
    index_shape: Vec<usize>,
    /// The indices, repeated as needed and taken modulo the valid range.
    picks: Vec<i64>,
}

fn cases() -> impl Strategy<Value = Case> {
    let forms = proptest::sample::select(vec![Form::Flat, Form::Axis, Form::Along]);
    let arrays = shapes_with_axis()
        .prop_filter("too large", |(shape, _)| shape.iter().product::<usize>() < 220);
    (arrays, placements(), forms, vec(0..4usize, 0..3), vec(0..10_000i64, 1..12)).prop_map(
        |((shape, axis), placement, form, mut index_shape, picks)| {
            if let Form::Along = form {
                // The other axes are the array's, or 1 where they broadcast.
                let own = index_shape.first().copied().unwrap_or(2);
                let broadcasts = |other: usize| picks[other % picks.len()] % 4 == 0;
                index_shape =
                    (0..shape.len()).map(|i| if broadcasts(i) { 1 } else { shape[i] }).collect();
                index_shape[axis] = own;
            }
            Case { shape, axis, placement, form, index_shape, picks }
        },
    )
}

impl Case {
    /// The length of what the indices count along.
    fn len(&self) -> i64 {
        let Form::Flat = self.form else { return self.shape[self.axis] as i64 };
        self.shape.iter().product::<usize>() as i64
    }

    /// Indices that are in bounds, unless nothing is. About half are negative.
    fn indices(&self) -> ArrayD<i64> {
        let mut picks = self.picks.iter().cycle();
        tabulate(&self.index_shape, |_| {
            picks.next().unwrap() % (2 * self.len()).max(1) - self.len()
        })
    }

    /// For each element of the result, the index of the array that it stands for, if any.
    fn targets(&self, indices: &ArrayD<i64>) -> ArrayD<Option<Vec<usize>>> {
        let (shape, axis, len) = (&self.shape[..], self.axis, self.len());
        let resolve = |i: i64| (-len..len).contains(&i).then(|| i.rem_euclid(len) as usize);
        let (result, own) = match self.form {
            Form::Flat => {
                let all: Vec<_> = ndarray::indices(shape).into_iter().collect();
                return indices.mapv(|i| resolve(i).map(|i| all[i].slice().to_vec()));
            }
            Form::Axis => (indices.shape(), axis..axis + indices.ndim()),
            Form::Along => (&indices.shape()[axis..=axis], axis..axis + 1),
        };
        let result = [&shape[..axis], result, &shape[axis + 1..]].concat();
        tabulate(&result, |mut index| {
            let i = match self.form {
                Form::Along => indices.broadcast(&result[..]).unwrap()[&index[..]],
                _ => indices[&index[own.clone()]],
            };
            index.splice(own.clone(), [resolve(i)?]);
            Some(index)
        })
    }

    fn take(&self, array: &Array<i32>, indices: &Array<i64>) -> Result<Array<i32>> {
        match self.form {
            Form::Flat => array.take(indices),
            Form::Axis => array.take_axis(self.axis, indices),
            Form::Along => array.take_along_axis(self.axis, indices),
        }
    }

    fn put(&self, array: &mut Array<i32>, indices: &Array<i64>, new: &Array<i32>) -> Result<()> {
        match self.form {
            Form::Flat => array.put(indices, new),
            Form::Axis => array.put_axis(self.axis, indices, new),
            Form::Along => array.put_along_axis(self.axis, indices, new),
        }
    }

    /// Checks a `take` and a `put` at `indices`, of which some may be out of bounds.
    fn check(&self, indices: &ArrayD<i64>) {
        let (mut array, host) = self.placement.twins(&device(), &self.shape, 0);
        let targets = self.targets(indices);
        let indices = Array::from_ndarray(&device(), indices).unwrap();
        let taken = self.take(&array, &indices).unwrap();
        // A value that depends on its target alone makes colliding writes agree.
        let old = targets.map(|target| target.as_ref().map_or(0, |index| host[&index[..]]));
        let new = Array::from_ndarray(&device(), &(-1 - &old)).unwrap();
        assert_holds(&array, &host);
        self.put(&mut array, &indices, &new).unwrap();
        if targets.iter().any(Option::is_none) {
            assert_fails(taken.to_vec(), OUT_OF_BOUNDS);
            assert_fails(array.to_vec(), OUT_OF_BOUNDS);
        } else {
            let mut want = host.clone();
            targets.iter().flatten().for_each(|index| want[&index[..]] = -1 - host[&index[..]]);
            assert_holds(&taken, &old);
            assert_holds(&array, &want);
        }
        assert_holds(&new, &(-1 - old));
    }
}

#[apply(check)]
fn take_and_put_reach_the_elements_that_their_indices_name() {
    for_all((2000, 20), cases(), |case| case.check(&case.indices()));
}

#[apply(check)]
fn one_index_out_of_bounds_fails_a_take_or_a_put() {
    for_all((1000, 12), (cases(), 0..100usize, 0..5usize), |(case, place, kind)| {
        let (mut indices, len) = (case.indices(), case.len());
        let place = place % indices.len().max(1);
        if let Some(index) = indices.iter_mut().nth(place) {
            *index = [len, -len - 1, 1 << 32, i64::MAX, i64::MIN][kind];
        }
        case.check(&indices);
    });
}

fn indexes_200_elements<I: Integer>(good: &[(I, i32)], bad: I) {
    let (x, (indices, want)): (_, (Vec<I>, Vec<i32>)) =
        (counting(&[200]), good.iter().copied().unzip());
    assert_eq!(values(x.take(vector(&indices)).unwrap()), want);
    let short = x.slice(s![..100]).unwrap();
    let text = format!("index {bad} is out of bounds for length 100");
    assert_fails(short.take(vector(&[bad, I::of(0.0)])).unwrap().to_vec(), &[&text]);
}

#[apply(check)]
fn indices_of_every_width_count_by_value_and_are_named_in_the_error() {
    indexes_200_elements(&[(i8::MAX, 127), (i8::MIN, 72)], -101);
    indexes_200_elements(&[(199u8, 199), (128, 128)], u8::MAX);
    indexes_200_elements(&[(-200i16, 0), (-1, 199)], i16::MIN);
    indexes_200_elements(&[(-200i32, 0), (-1, 199)], i32::MIN);
    indexes_200_elements(&[(0u32, 0), (199, 199)], u32::MAX);
    indexes_200_elements(&[(-1i64, 199), (5, 5)], i64::MIN);
    indexes_200_elements(&[(0u64, 0), (199, 199)], u64::MAX);
}

#[apply(check)]
fn expressions_serve_as_the_array_the_indices_and_the_values() {
    let mut x = counting(&[2, 2]);
    let backwards = 1 - counting(&[2]);
    assert_eq!(values((&x * 10).take_axis(0, &backwards).unwrap()), [20, 30, 0, 10]);
    x.put_axis(1, &backwards, &x * 10).unwrap();
    assert_eq!(values(x), [10, 0, 30, 20]);
}

#[apply(check)]
fn put_reads_the_old_values_of_its_own_array_and_spares_its_clones() {
    let mut x = vector(&[1, 2, 3, 0]);
    x.put(x.clone(), x.flip(0).unwrap()).unwrap();
    let before = x.clone();
    x.slice_mut(s![1..;-1]).unwrap().put(vector(&[0, -1]), 9).unwrap();
    assert_eq!((values(before), values(x)), (vec![1, 0, 3, 2], vec![1, 9, 3, 9]));
}

#[apply(check)]
fn a_put_through_a_part_cannot_reach_the_rest_of_the_array() {
    let mut x = counting(&[4]);
    x.slice_mut(s![..2]).unwrap().put(vector(&[2]), 9).unwrap();
    assert_fails(x.to_vec(), &["index 2 is out of bounds for length 2"]);
}

fn failed() -> Array<i32> {
    counting(&[4]).take(vector(&[0, 1, 4, 3])).unwrap()
}

#[apply(check)]
fn the_error_reaches_everything_that_is_computed_from_the_result() {
    let (bad, good) = (failed(), counting(&[4]));
    let written = |write: &dyn Fn(&mut Array<i32>) -> Result<()>| {
        let mut array = good.clone();
        write(&mut array).map(|()| array)
    };
    let results = [
        bad.slice(s![..1]),
        (&bad * 0 + &good).eval(),
        bad.max(),
        bad.take(&good),
        good.take(&bad * 0),
        clarray::concatenate(0, [&bad, &good]),
        bad.pad(&[(1, 1)], Pad::Constant(0)),
        bad.to_device(&reference()),
        written(&|array| array.assign_at(s![..1], bad.slice(s![..1])?)),
        written(&|array| array.assign_where(bad.less(0), 0)),
        written(&|array| array.put(&good, &bad)),
    ];
    for result in results {
        assert_fails(result.and_then(|array| array.to_vec()), OUT_OF_BOUNDS);
    }
    let mut data = [9; 4];
    assert_fails(bad.copy_to_slice(&mut data), OUT_OF_BOUNDS);
    assert_fails(bad.sum().unwrap().item(), OUT_OF_BOUNDS);
    assert!(bad.to_string().contains("out of bounds"));
    assert_eq!((data, values(good)), ([9; 4], vec![0, 1, 2, 3]));
    device().synchronize().unwrap();
}

#[apply(check)]
fn the_error_survives_a_long_chain_of_takes_and_a_good_chain_stays_good() {
    let rotation = vector(&[1, 2, 3, 0]);
    let rotated = |start: Array<i32>| (0..201).fold(start, |x, _| x.take(&rotation).unwrap());
    assert_fails(rotated(failed()).to_vec(), &["index 4 is out of bounds for length 4"]);
    assert_eq!(values(rotated(counting(&[4]))), [1, 2, 3, 0]);
}

#[apply(check)]
fn only_a_write_of_every_element_clears_the_error() {
    let mut x = failed();
    x.assign_at(s![1..], 5).unwrap();
    x += 1;
    assert_fails(x.to_vec(), OUT_OF_BOUNDS);
    let clone = x.clone();
    x.assign(5).unwrap();
    assert_eq!(values(x), [5; 4]);
    assert_fails(clone.to_vec(), OUT_OF_BOUNDS);

    let (mut copied, mut sliced) = (failed(), failed());
    copied.copy_from_slice(&[6; 4]).unwrap();
    sliced.assign_at(s![..], 7).unwrap();
    assert_eq!((values(copied), values(sliced)), (vec![6; 4], vec![7; 4]));
}

#[apply(check)]
fn an_element_of_several_fields_that_is_put_twice_gets_all_of_one_value() -> clarray::Result<()> {
    let (device, n) = (device(), clarray_conformance::subject::max_elements());
    let number = Expr::indices(&device, n, 0);
    let values = number.cast::<f32>().with_im(-number.cast::<f32>());
    for len in [3, 8 * n + 70_000] {
        let mut z = Array::<Complex32>::zeros(&device, len)?;
        z.put(&number % 3, &values)?;
        let last =
            |at| (n - 3..n).find(|i| i % 3 == at).map(|i| Complex::new(i as f32, -(i as f32)));
        assert_eq!(z.slice(s![..3])?.to_vec()?, [0, 1, 2].map(|at| last(at).unwrap()));
    }
    Ok(())
}
