//! The built-in scans with every option, over random views of random shapes.

use std::error::Error;

use clarray::prelude::*;
use clarray::{IntoScanAxis, Ordered, Result};
use clarray_conformance::differential::{Verdict, for_all};
use clarray_conformance::identical;
use clarray_conformance::model::{elementwise, tree};
use clarray_conformance::strategy::{Flavour, Leaf, leaf, shape};
use clarray_conformance::subject::{and_reference, device, max_elements, runner};
use clarray_conformance::tolerance::Bound;
use clarray_conformance::value::{DType, Dynamic, Prim, Sample, Value, types_of};
use clarray_core::dtype::Literal;
use ndarray::{ArrayD, Zip};
use proptest::prelude::*;
use proptest::sample::select;

/// A scan of one type.
#[derive(Clone, Copy, Debug)]
struct Kind {
    /// The elementwise operation that it repeats.
    operation: &'static str,
    dtype: DType,
    apply: fn(&Case, &Dynamic, Option<&Expr<bool>>) -> Result<Dynamic>,
}

#[derive(Clone, Debug)]
struct Case {
    kind: Kind,
    shape: Vec<usize>,
    axis: usize,
    exclusive: bool,
    operand: Leaf,
    starts: Option<Leaf>,
}

fn arithmetic<T: Sample>(x: &Dynamic, operation: &str, axis: impl IntoScanAxis) -> Result<Dynamic> {
    let x = x.typed::<T>();
    Ok(if operation == "add" { x.cumsum(axis)? } else { x.cumprod(axis)? }.into())
}

fn extreme<T: Ordered>(x: &Dynamic, operation: &str, axis: impl IntoScanAxis) -> Result<Dynamic> {
    let x = x.typed::<T>();
    Ok(if operation == "minimum" { x.cummin(axis)? } else { x.cummax(axis)? }.into())
}

macro_rules! kinds {
    ($scan:ident, $operations:expr, $($type:ty),*) => {
        [$($operations.map(|operation| Kind {
            operation,
            dtype: <$type>::DTYPE,
            apply: |&Case { axis, exclusive, kind: Kind { operation, .. }, .. }, x, starts| {
                match (exclusive, starts) {
                    (false, None) => $scan::<$type>(x, operation, axis),
                    (true, None) => $scan::<$type>(x, operation, Exclusive(axis)),
                    (false, Some(at)) => $scan::<$type>(x, operation, Segmented(axis, at)),
                    (true, Some(at)) => $scan::<$type>(x, operation, Segmented(Exclusive(axis), at)),
                }
            },
        })),*].concat()
    };
}

/// The scans of the types that the device has.
fn kinds() -> Vec<Kind> {
    let mut kinds = kinds!(arithmetic, ["add", "mul"], bool, i8, u32, i64, f32, f64, Complex32);
    kinds.extend(kinds!(extreme, ["minimum", "maximum"], bool, i8, u16, u64, f32, f64));
    kinds.retain(|kind| types_of(&device()).contains(&kind.dtype));
    kinds
}

/// Masks in which half of the elements start a segment, and masks in which hardly any do.
const STARTS: &[Flavour] = &[Flavour::Ordinary, Flavour::Spotted];

/// A shape, and one of its axes.
fn shapes_with_axis() -> impl Strategy<Value = (Vec<usize>, usize)> {
    let shapes =
        shape(max_elements().min(40_000)).prop_filter("no axis", |shape| !shape.is_empty());
    (shapes, any::<prop::sample::Index>()).prop_map(|(shape, axis)| {
        let axis = axis.index(shape.len());
        (shape, axis)
    })
}

/// Any scan of any view. Each is likely to need a program of its own.
fn case() -> impl Strategy<Value = Case> {
    select(kinds()).prop_flat_map(|kind| {
        let operands = (leaf(kind.flavours(), false), proptest::option::of(leaf(STARTS, true)));
        (shapes_with_axis(), any::<bool>(), operands).prop_map(
            move |((shape, axis), exclusive, (operand, starts))| Case {
                kind,
                shape,
                axis,
                exclusive,
                operand,
                starts,
            },
        )
    })
}

/// One scan of arrays in C order, of many shapes. They share a few programs.
fn batch() -> impl Strategy<Value = Vec<Case>> {
    (select(kinds()), any::<bool>(), any::<bool>()).prop_flat_map(
        |(kind, exclusive, is_segmented)| {
            let parts = (shapes_with_axis(), select(kind.flavours()), select(STARTS), 0..1000u64);
            let case = parts.prop_map(move |((shape, axis), flavour, starts, seed)| {
                let starts = is_segmented.then(|| Leaf::plain(starts, seed + 1));
                Case { kind, shape, axis, exclusive, operand: Leaf::plain(flavour, seed), starts }
            });
            prop::collection::vec(case, 25)
        },
    )
}

/// The fold of a segment so far, in the widest type of its kind.
#[derive(Clone, Copy)]
struct Fold {
    value: Value,
    /// What rounding may have added to it, in units of the type's epsilon.
    slack: f64,
}

impl Kind {
    /// The data on which its error has a bound.
    fn flavours(self) -> &'static [Flavour] {
        match self.operation {
            "mul" => &[Flavour::NearOne],
            _ => &[Flavour::Small, Flavour::Ordinary, Flavour::Spotted],
        }
    }

    fn of_nothing(self, dtype: DType) -> Value {
        let end = match self.operation {
            "add" => return Value::Int(0).cast(widest(dtype)),
            "mul" => return Value::Int(1).cast(widest(dtype)),
            "minimum" => Literal::highest(dtype.part()),
            _ => Literal::lowest(dtype.part()),
        };
        if end.prim().is_float() {
            Value::Float(end.to_f64())
        } else {
            Value::Int(end.to_integer())
        }
    }

    fn extend(self, dtype: DType, fold: Option<Fold>, next: Value) -> Fold {
        let (wide, next) = (widest(dtype), next.cast(widest(dtype)));
        let value = fold.map_or(next, |fold| match (fold.value, self.operation) {
            (Value::Complex(sum), "add") => Value::Complex(sum + next.complex()),
            (Value::Complex(product), _) => Value::Complex(product * next.complex()),
            (value, name) => elementwise(name, wide, wide, &[value, next]).expect("it is modelled"),
        });
        let earlier = fold.map_or(0.0, |fold| fold.slack);
        let slack = match self.operation {
            "add" => earlier + 16.0 * next.parts()[0].abs().max(next.parts()[1].abs()).max(0.0),
            "mul" => earlier + 4.0,
            _ => 0.0,
        };
        Fold { value, slack }
    }
}

fn widest(dtype: DType) -> DType {
    match dtype {
        DType::Prim(Prim::F32) => DType::Prim(Prim::F64),
        DType::Complex(_) => DType::Complex(Prim::F64),
        _ => dtype,
    }
}

fn admits(dtype: DType, got: Value, Fold { value, slack }: Fold, is_exact: bool) -> bool {
    if !dtype.part().is_float() {
        return got == value;
    }
    let epsilon = if dtype.part() == Prim::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    got.parts().into_iter().zip(value.parts()).all(|(got, want)| {
        let is_near = !is_exact && want.is_finite() && (got - want).abs() <= slack * epsilon;
        is_near || got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan())
    })
}

/// The results for one row in the order of the tree, if rounding depends on that and it is modelled.
fn by_tree(case: &Case, leaves: &[(Value, bool)]) -> Option<Vec<Value>> {
    let Kind { operation, dtype, .. } = case.kind;
    let is_modelled = operation == "add" || (operation == "mul" && !dtype.is_complex());
    let apply = |a, b| elementwise(operation, dtype, dtype, &[a, b]).expect("it is modelled");
    (dtype.part().is_float() && is_modelled).then(|| {
        let combine =
            |a: (Value, bool), b: (Value, bool)| if b.1 { b } else { (apply(a.0, b.0), a.1) };
        let (sums, nothing) =
            (tree::roots(leaves, &combine), case.kind.of_nothing(dtype).cast(dtype));
        let result = |at: usize| match case.exclusive {
            false => sums[at].0,
            true if at == 0 || leaves[at].1 => nothing,
            true => apply(nothing, sums[at - 1].0),
        };
        (0..leaves.len()).map(result).collect()
    })
}

/// Checks a scan against the models, and gives it.
fn check(device: &Device, case: &Case) -> Result<ArrayD<Value>, Box<dyn Error>> {
    let Case { kind, axis, exclusive, .. } = *case;
    let (input, values) = case.operand.make(device, kind.dtype, &case.shape)?;
    let starts = case.starts.as_ref().map(|leaf| leaf.make(device, DType::BOOL, &case.shape));
    let (mask, starts) = starts.transpose()?.unzip();
    let result = (kind.apply)(case, &input, mask.as_ref().map(Dynamic::typed))?;
    let (dtype, got) = (result.dtype, result.read()?);
    let starts = starts.unwrap_or_else(|| ndarray::arr0(false.into()).into_dyn());
    let starts = starts.broadcast(got.shape()).ok_or("the result has the wrong shape")?;
    let is_exact = kind.operation.len() > 3 || case.operand.flavour == Flavour::Small;

    let mut fault = None;
    let rows = Zip::from(got.lanes(Axis(axis))).and(values.lanes(Axis(axis)));
    rows.and(starts.lanes(Axis(axis))).for_each(|got, values, starts| {
        let leaves =
            values.iter().zip(starts).map(|(&value, &starts)| (value, starts == true.into()));
        let (mut fold, by_tree) = (None, by_tree(case, &Vec::from_iter(leaves)));
        for (i, &got) in got.iter().enumerate() {
            if let Some(want) = by_tree.as_ref().map(|all| all[i])
                && !Bound::EXACT.admits(dtype, got, want)
            {
                fault
                    .get_or_insert_with(|| format!("step {i} is {got:?}, not the tree's {want:?}"));
            }
            let before = fold.filter(|_| starts[i] == false.into());
            let after = kind.extend(dtype, before, values[i]);
            let nothing = Fold { value: kind.of_nothing(dtype), slack: 0.0 };
            let want = match (exclusive, before) {
                (false, _) => after,
                (true, None) => nothing,
                (true, Some(before)) => {
                    Fold { value: kind.extend(dtype, Some(nothing), before.value).value, ..before }
                }
            };
            if !admits(dtype, got, want, is_exact) {
                fault.get_or_insert_with(|| format!("step {i} is {got:?}, not {:?}", want.value));
            }
            fold = Some(after);
        }
    });
    fault.map_or(Ok(got), |fault| Err(fault.into()))
}

#[apply(check)]
fn random_scans_over_random_views_agree_with_a_plain_loop() {
    for_all(runner(300, 2), case(), |device, case| {
        let results = and_reference(device).map(|device| check(&device, case));
        let results = results.collect::<Result<Vec<_>, _>>()?;
        let Kind { operation, dtype, .. } = case.kind;
        let pairs = results[0].iter().zip(&results[results.len() - 1]);
        identical::compare(
            (device, false),
            (&format!("running {operation} of {dtype}"), dtype),
            pairs,
        )
    });
}

#[apply(check)]
fn each_random_scan_agrees_with_a_plain_loop_on_many_shapes() {
    for_all(runner(4, 4), batch(), |device, batch| {
        let check =
            |case| check(device, case).map(drop).map_err(|fault| format!("{fault}, in {case:?}"));
        Ok(batch.iter().try_for_each(check)?)
    });
}

/// The accumulator is then a pair of bytes, which rusticl's llvmpipe (Mesa 22.3) has mixed up.
#[apply(check)]
fn segments_of_bytes_carry_over_from_one_work_item_to_the_next() -> Verdict {
    let is_wanted = |kind: &Kind| kind.operation == "maximum" && kind.dtype == i8::DTYPE;
    let kind = kinds().into_iter().find(is_wanted).expect("every device has bytes");
    let [operand, starts] = [0, 1].map(|seed| Leaf::plain(Flavour::Ordinary, seed));
    let (shape, starts) = (vec![2, 16, 65], Some(starts));
    check(&device(), &Case { kind, shape, axis: 1, exclusive: true, operand, starts }).map(drop)
}
