//! The `kernels` group: users' own kernels, beside the same work written in another way.

use anyhow::Result;
use clarray::kernel::{self, ElementwiseKernel};
use clarray::prelude::*;

use super::bandwidth::axpy_at;
use super::products;
use crate::data::{Sample, x, y};
use crate::expected::{DOUBLE, EXACT, Expected, SINGLE};
use crate::inputs::Inputs;
use crate::job::{Job, overwriting, returning};
use crate::workload::{Case, Group, Workload};

/// The steps after which a point counts as part of the Mandelbrot set.
pub const STEPS: u32 = 500;

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Kernels, name, define);
    vec![
        entry("axpy_closure", |size| axpy_closure(size.n)),
        entry("axpy_text", |size| axpy_text(size.n)),
        entry("mandelbrot", |size| mandelbrot((size.n / 32).isqrt().next_power_of_two())),
        entry("functions_f32", |size| functions::<f32>(size.n / 8, SINGLE)),
        entry("functions_f64", |size| functions::<f64>(size.n / 8, DOUBLE)),
        entry("matmul_plain", |size| products::case(size, products::plain)),
        entry("matmul_tiled", |size| products::case(size, products::tiled)),
    ]
}

fn axpy_closure(n: usize) -> Case {
    Case::new([&[n]; 2], Expected::each(&[n], SINGLE, axpy_at), |[x, y]: &[Array<f32>; 2]| {
        kernel::map((x, y), |_, (x, y)| x * 2.0 + y).eval()
    })
}

fn axpy_text(n: usize) -> Case {
    let bind = move |inputs: &mut Inputs| -> Result<Box<dyn Job>> {
        let axpy = ElementwiseKernel::parse(
            "float a, const float *x, const float *y, float *z",
            "z[i] = a*x[i] + y[i]",
        )?;
        let (x, y) = (inputs.on_device::<f32>(0, &[n])?, inputs.on_device::<f32>(1, &[n])?);
        let z = Array::<f32>::zeros(inputs.device(), n)?;
        Ok(overwriting(Some(inputs.device()), z, move |z| Ok(axpy.run((2.0f32, &x, &y, z))?)))
    };
    Case::bound_by::<f32>(&[&[n], &[n]], Expected::each(&[n], SINGLE, axpy_at), bind)
}

/// A chain of twenty functions, which is bound by arithmetic.
fn functions<T: Sample + Float + crate::expected::Number>(n: usize, tolerance: f64) -> Case {
    let at = |i| {
        let first = libm::erf(x(i).exp().cbrt().sin().cosh().ln().acos().tanh().exp2().atan());
        libm::exp10(first.tan().ln_1p().cos().exp_m1().sinh().powf(y(i)).asinh()).log2().log10()
    };
    Case::new([&[n]; 2], Expected::each(&[n], tolerance, at), |[x, y]: &[Array<T>; 2]| {
        let first = x.exp().cbrt().sin().cosh().ln().acos().tanh().exp2().atan().erf();
        first.tan().ln_1p().cos().exp_m1().sinh().pow(y).asinh().exp10().log2().log10().eval()
    })
}

/// The point of a pixel. The side is a power of two, so this is exact.
pub fn point(index: usize, side: usize) -> Complex64 {
    let step = 2.5 / side as f64;
    Complex::new((index % side) as f64 * step - 2.0, (index / side) as f64 * step - 1.25)
}

/// The steps of z ← z² + c from 0 until |z| > 2, as a scalar loop.
#[inline]
pub fn escape_time(c: Complex64) -> u32 {
    let (mut z, mut steps) = (Complex64::ZERO, 0);
    while z.norm_sqr() <= 4.0 && steps < STEPS {
        (z, steps) = (z * z + c, steps + 1);
    }
    steps
}

fn mandelbrot(side: usize) -> Case {
    let shape = [side, side];
    let expected = Expected::each(&shape, EXACT, move |i| escape_time(point(i, side)).into());
    let bind = move |inputs: &mut Inputs| -> Result<Box<dyn Job>> {
        let device = inputs.device().clone();
        Ok(returning(Some(inputs.device()), move || {
            let steps = Expr::from_fn(&device, shape, |k| {
                let along = |axis: usize| k.coordinate(axis).cast::<f64>() * (2.5 / side as f64);
                let c = (along(1) - 2.0).with_im(along(0) - 1.25);
                let (z, steps) = (k.var(Complex64::ZERO), k.var(0u32));
                k.while_loop(
                    || z.get().norm_sqr().less_equal(4.0) & steps.get().less(STEPS),
                    || {
                        z.update(|z| z * z + c);
                        steps.update(|steps| steps + 1);
                    },
                );
                steps.get()
            });
            Ok(steps.eval()?)
        }))
    };
    let mut case = Case::bound_by::<f64>(&[&shape], expected, bind);
    case.bytes = (side * side * size_of::<u32>()) as u64;
    case
}
