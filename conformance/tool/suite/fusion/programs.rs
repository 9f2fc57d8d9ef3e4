//! Random programs give the same bits and errors with everything fused and with nothing fused.

use clarray::prelude::*;
use clarray::{IntoAxes, Result, concatenate, stack};
use clarray_conformance::identical::is_excused;
use clarray_conformance::subject::{device, max_elements, reference, runner};
use clarray_conformance::value::Prim;
use clarray_core::device::move_on;
use clarray_core::shape::broadcast;
use ndarray::{Slice, SliceInfoElem};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::noise;

#[derive(Clone, Copy, Debug)]
enum Verb {
    Arithmetic,
    Function,
    View,
    Move,
    Join,
    Take,
    Reduce,
    /// A reduction that is broadcast back.
    Normalise,
    Eval,
    Write,
    Read,
    Drop,
    /// Runs the last few steps again.
    Loop,
}

/// A verb, and the numbers that choose its operands and its form.
type Step = (Verb, [usize; 4]);

/// What a read gives: the bits, or the kind of error.
type Reading = Result<Vec<u32>, String>;

#[derive(Clone)]
enum Value {
    Stored(Array<f32>),
    Lazy(Expr<f32>),
}

impl Value {
    fn expr(&self) -> Expr<f32> {
        match self {
            Value::Stored(array) => array.into(),
            Value::Lazy(expr) => expr.clone(),
        }
    }

    fn array(&self) -> Result<Array<f32>> {
        match self {
            Value::Stored(array) => Ok(array.clone()),
            Value::Lazy(expr) => expr.eval(),
        }
    }

    fn shape(&self) -> Vec<usize> {
        self.expr().shape().unwrap().into()
    }

    fn read(&self) -> Reading {
        let bits = |x: f32| if x.is_nan() { u32::MAX } else { x.to_bits() };
        let values = self
            .expr()
            .to_vec()
            .map_err(|error| format!("{:?}", std::mem::discriminant(&error)))?;
        Ok(values.into_iter().map(bits).collect())
    }
}

/// A slice that is not empty.
fn part(shape: &[usize], mut choice: usize) -> Vec<SliceInfoElem> {
    let of_axis = |&len: &usize| {
        let (len, pick) = (len as isize, choice % 7);
        choice /= 7;
        let (start, end, step) = [
            (0, len, 1),
            (1, len, 1),
            (1, len - 1, 1),
            (0, len, -1),
            (0, len, 2),
            (len / 2, len / 2 + 1, 1),
            (0, len - 1, 1),
        ][pick];
        if start < end { Slice::new(start, Some(end), step) } else { Slice::from(..) }.into()
    };
    shape.iter().map(of_axis).collect()
}

macro_rules! view {
    ($x:expr, $shape:expr, $axis:expr, $form:expr, $choice:expr) => {
        match $form % 7 {
            6 if $shape.len() == 2 => $x.diagonal(0)?,
            0 => $x.t(),
            1 => $x.flip($axis)?,
            2 if $shape.len() < 3 => $x.insert_axis($axis)?,
            3 => $x.reshape(&Vec::from_iter($shape.iter().rev().copied())[..])?,
            _ => $x.slice(part(&$shape, $choice))?,
        }
    };
}

fn reduce(x: &Expr<f32>, axes: impl IntoAxes, form: usize) -> Result<Array<f32>> {
    match form % 7 {
        0 => x.max_axis(axes),
        1 => x.mean_axis(axes),
        2 => x.var_axis(axes, 0),
        3 => x.norm_l2_axis(axes),
        4 => x.argmin_axis(axes)?.cast().eval(),
        _ => x.sum_axis(axes),
    }
}

struct Machine {
    device: Device,
    fuses: bool,
    values: Vec<Value>,
    readings: Vec<Reading>,
}

impl Machine {
    fn keep(&self, value: Value) -> Result<Value> {
        if self.fuses { Ok(value) } else { Ok(Value::Stored(value.array()?.eval()?.to_owned()?)) }
    }

    /// A recent value whose shape passes a test.
    fn partner(&self, choice: usize, fits: impl Fn(&[usize]) -> bool) -> Option<Expr<f32>> {
        let fitting = Vec::from_iter(self.values.iter().rev().filter(|value| fits(&value.shape())));
        Some(fitting.get(choice % fitting.len().max(1))?.expr())
    }

    fn step(&mut self, (verb, [own, form, axis, choice]): Step) -> Result<()> {
        let own = self.values.len() - 1 - own % self.values.len().min(4);
        let (shape, most) = (
            self.values[own].shape(),
            2 * self.values[0].shape().iter().product::<usize>().max(500),
        );
        let (axis, is_small) = (axis % shape.len(), shape.iter().product::<usize>() <= most / 2);
        let x = || self.values[own].expr();
        let result = match verb {
            Verb::Arithmetic => {
                let fits = |other: &[usize]| {
                    broadcast(&shape, other)
                        .is_some_and(|both| both.iter().product::<usize>() <= most)
                };
                let y = self.partner(choice, fits).unwrap_or_else(x);
                Value::Lazy([x() + &y, x() - &y, x() * &y, x().minimum(&y)][form % 4].clone())
            }
            Verb::Function => Value::Lazy(
                [x() * 0.5, x().sin(), x().tanh().exp(), x().map(|x| x.abs())][form % 4].clone(),
            ),
            Verb::View => match &self.values[own] {
                Value::Stored(x) => Value::Stored(view!(x, shape, axis, form, choice)),
                Value::Lazy(x) => Value::Lazy(view!(x, shape, axis, form, choice)),
            },
            Verb::Move => {
                let modes =
                    [Pad::Constant(2.0), Pad::Edge, Pad::Wrap, Pad::Reflect, Pad::Symmetric];
                let widths = Vec::from_iter(
                    (0..shape.len())
                        .map(|other| if other <= axis { (choice % 3, 1) } else { (0, 0) }),
                );
                macro_rules! moved {
                    ($x:ident) => {
                        match form % 6 {
                            0 if is_small => $x.tile(2),
                            1 if is_small => $x.repeat(axis, 2),
                            2 | 3 if is_small => $x.pad(&widths, modes[choice % 5]),
                            _ => $x.roll(axis, choice as isize % 7 - 3),
                        }
                    };
                }
                Value::Stored(match &self.values[own] {
                    Value::Stored(array) => moved!(array)?,
                    Value::Lazy(expression) => moved!(expression)?,
                })
            }
            Verb::Join if is_small => {
                let parts = [x(), self.partner(choice, |other| other == shape).unwrap_or_else(x)];
                Value::Stored(if form % 2 == 0 && shape.len() < 3 {
                    stack(axis + 1, parts)?
                } else {
                    concatenate(axis, parts)?
                })
            }
            Verb::Take => {
                let last = (shape[axis] - usize::from(form % 8 > 0)) as i32;
                Value::Stored(
                    x().take_axis(axis, Array::from_slice(&self.device, &[last, 0, -1])?)?,
                )
            }
            Verb::Reduce if shape.len() > 1 => Value::Stored(reduce(&x(), axis, form)?),
            Verb::Reduce => Value::Stored(reduce(&x(), KeepDims(axis), form)?),
            Verb::Normalise => {
                let of_rows = reduce(&x(), KeepDims(&Vec::from_iter(axis..shape.len())[..]), form)?;
                Value::Lazy(x() - self.keep(Value::Stored(of_rows))?.expr())
            }
            Verb::Eval => Value::Stored(x().eval()?),
            Verb::Write => return self.write(own, form, choice),
            Verb::Read => {
                self.readings.push(self.values[own].read());
                return Ok(());
            }
            Verb::Drop if own > 0 => {
                self.values.remove(own);
                return Ok(());
            }
            Verb::Drop | Verb::Join | Verb::Loop => return Ok(()),
        };
        self.values.push(self.keep(result)?);
        Ok(())
    }

    fn write(&mut self, own: usize, form: usize, choice: usize) -> Result<()> {
        let (shape, mut array) = (self.values[own].shape(), self.values[own].array()?);
        let (place, other) =
            (part(&shape, form), self.partner(choice, |other| other == shape).expect("it is one"));
        let (wanted, source) = (array.at(&place).shape()?.to_vec(), other.at(part(&shape, choice)));
        let source = if source.shape()? == wanted {
            source
        } else {
            drop(source);
            other.at(&place) + 1.0
        };
        let source = self.keep(Value::Lazy(source))?.expr();
        drop((other, self.values.remove(own)));
        array.assign_at(place, source)?;
        // A view that is written and then dropped would count as a lost write.
        move_on();
        self.values.insert(own, Value::Stored(array));
        Ok(())
    }
}

fn run(device: &Device, fuses: bool, shape: &[usize], program: &[Step]) -> Vec<Reading> {
    let values = [0, 1].map(|seed| Value::Stored(noise(device, shape, seed))).into();
    let mut machine = Machine { device: device.clone(), fuses, values, readings: Vec::new() };
    for (at, step) in program.iter().enumerate() {
        let steps = if let Verb::Loop = step.0 {
            program[at.saturating_sub(3)..at].repeat(3)
        } else {
            vec![*step]
        };
        steps.into_iter().try_for_each(|step| machine.step(step)).unwrap();
    }
    let last = Vec::from_iter(machine.values.iter().rev().take(4).map(Value::read));
    [machine.readings, last].concat()
}

#[apply(check)]
fn fusing_changes_no_bit_and_no_error() {
    use Verb::*;
    let device = device();
    let plain = if is_excused(&device, Prim::F32) { device.clone() } else { reference() };
    let mut shapes = vec![
        vec![9],
        vec![5, 5],
        vec![7, 3],
        vec![3, 40],
        vec![2, 3, 4],
        vec![40, 50, 3],
        vec![130, 130],
        vec![250, 270],
    ];
    shapes.retain(|shape| shape.iter().product::<usize>() <= max_elements() / 2);
    let verbs = vec![
        Arithmetic, Arithmetic, Arithmetic, Function, View, View, View, Move, Move, Join, Take,
        Reduce, Reduce, Normalise, Eval, Write, Write, Read, Drop, Drop, Loop,
    ];
    let programs =
        (select(shapes), vec((select(verbs), [0..343usize, 0..343, 0..343, 0..343]), 1..16));
    let outcome = runner(3000, 12).run(&programs, |(shape, program)| {
        let (fused, apart) =
            (run(&device, true, &shape, &program), run(&plain, false, &shape, &program));
        let difference = fused.iter().zip(&apart).position(|(fused, apart)| fused != apart);
        prop_assert!(difference.is_none(), "reading {difference:?} of {} differs", fused.len());
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
