//! Long computations, each of which magnifies any change in a last bit, with the hashes of their
//! results. A hash changes only with a change that the changelog must announce.

use clarray::kernel::ElementwiseKernel;
use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray::{Bins, Result, Side};
use clarray_conformance::differential::Verdict;
use clarray_conformance::identical::{is_excused, judge};
use clarray_conformance::subject::{device, max_elements, reference};

use crate::suite::accuracy::Precision;

/// The FNV-1a hash of some values as `f64`, none of which may be NaN.
pub fn hash<T: Precision>(arrays: Vec<Array<T>>) -> Result<u64> {
    let mut hash = 0xcbf2_9ce4_8422_2325u64;
    for array in arrays {
        for value in array.to_vec()?.into_iter().map(T::wide) {
            assert!(!value.is_nan());
            let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            hash = value.to_bits().to_le_bytes().into_iter().fold(hash, mix);
        }
    }
    Ok(hash)
}

type Program<T> = fn(&Device, usize) -> Result<Vec<Array<T>>>;

/// Logistic maps, each pulled towards the mean of all.
fn coupled_maps<T: Precision>(device: &Device, n: usize) -> Result<Vec<Array<T>>> {
    let mut x = Philox::new(1).uniform::<T>(device, n).eval()?;
    for _ in 0..100 {
        let next = &x * (-&x + T::of(1.0)) * T::of(3.99);
        x = (&next * T::of(0.98) + next.mean()? * T::of(0.02)).eval()?;
    }
    Ok(vec![x.var(1)?, x.norm_l2()?, x.dot(&x)?, x])
}

/// Each step feeds the last bits of one function's result to the next.
fn functions<T: Precision>(device: &Device, n: usize) -> Result<Vec<Array<T>>> {
    type Step<T> = fn(&Expr<T>) -> Expr<T>;
    let steps: [Step<T>; 12] = [
        |x| x.exp() + x.exp2() + x.exp10() + x.exp_m1(),
        |x| x.ln() + x.log2() + x.log10() + x.ln_1p(),
        |x| (x * T::of(1e3)).sin() + (x * T::of(1e20)).cos() + x.tan(),
        |x| x.asin() + x.acos() + x.atan(),
        |x| x.sinh() + x.cosh() + x.tanh(),
        |x| x.asinh() + x.recip().acosh() + x.atanh(),
        |x| x.sin_pi() + x.cos_pi() + (x * T::of(0.49)).tan_pi(),
        |x| x.asin_pi() + x.acos_pi() + x.atan_pi(),
        |x| x.erf() + (x * T::of(3.0)).erfc(),
        |x| (x * T::of(11.0)).gamma().cbrt() + (x * T::of(30.0)).ln_gamma(),
        |x| x.pow(x * T::of(3.0)) + x.hypot(T::of(0.3)),
        |x| x.atan2(x - T::of(0.5)) + x.atan2_pi(T::of(0.3)),
    ];
    let inside = |x: Expr<T>| (x * T::of(977.0)).abs().modf().0 * T::of(0.98) + T::of(0.01);
    let mut x = inside(Philox::new(2).uniform::<T>(device, n / 8)).eval()?;
    for _ in 0..2 {
        x = steps.iter().fold(Expr::from(x), |x, step| inside(step(&x))).eval()?;
    }
    Ok(vec![x])
}

/// Draws from a distribution by its running sum, and sums normal weights into bins.
fn sampling<T: Precision>(device: &Device, n: usize) -> Result<Vec<Array<T>>> {
    let mut rng = Philox::new(3);
    let weights = rng.normal::<T>(device, n).eval()?;
    let cumulative = weights.square().cumsum(0)?;
    let draws = (rng.uniform::<T>(device, n) * weights.square().sum()?).eval()?;
    let mut sums = Array::<T>::zeros(device, n)?;
    sums.scatter_add(&cumulative.searchsorted(&draws, Side::Left)?, &weights)?;
    let bins = Bins::even(37, T::of(0.0)..=T::of(n as f64))?;
    let histogram = draws.histogram_weighted(&bins, &weights)?.cast::<T>().eval()?;
    let growth = (&weights * T::of(0.01) + T::of(1.0)).cumprod(0)?.cast::<T>().eval()?;
    Ok(vec![cumulative.cast::<T>().eval()?, sums, histogram, growth])
}

/// A closure, a text and a loop kernel, and complex functions.
fn own_kernels<T: Precision>(device: &Device, n: usize) -> Result<Vec<Array<T>>> {
    let x = Philox::new(4).uniform::<T>(device, n / 8).eval()?;
    let waves = x.map(|x| (x * T::of(9.0)).sin().exp()).eval()?;
    let (mut text, real) =
        (Array::<T>::zeros(device, n / 8)?, if size_of::<T>() == 4 { "float" } else { "double" });
    ElementwiseKernel::parse(
        &format!("const {real} *x, {real} *y"),
        "y[i] = pow(x[i], log(x[i]))",
    )?
    .run((&waves, &mut text))?;
    let sums =
        LoopKernel::parse("{ [i,j]: 0<=i<16 and 0<=j<n }", "out[i] = sum(j, cos(i * a[j]))")?;
    let sums = sums.bind("a", &text).run()?.get::<T>("out")?;
    let z = x.with_im(&waves).ln().tanh().sqrt();
    Ok(vec![sums, z.re().cast::<T>().eval()?, z.im().cast::<T>().eval()?, text])
}

/// A simulator takes only the first size.
const SIZES: [usize; 2] = [1_001, 150_001];

fn check<T: Precision>(
    name: &str,
    program: Program<T>,
    hashes: [u64; 2],
    has_math: bool,
) -> Verdict {
    let (device, name) = (device(), format!("the program {name} in {}", T::NAME));
    if !device.supports::<T>() {
        return Ok(());
    }
    let run = || {
        let sizes = SIZES.into_iter().filter(|&n| n <= max_elements());
        let got = sizes.map(|n| hash(program(&device, n)?)).collect::<Result<Vec<_>>>();
        got.map(|got| (!hashes.starts_with(&got)).then(|| format!("its hashes are {got:x?}")))
    };
    judge(&name, run()?, has_math && is_excused(&device, T::DTYPE.part()))?;
    for threads in [1, 5].into_iter().filter(|_| device == reference()) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        judge(&name, pool.install(run)?, false)?;
    }
    Ok(())
}

macro_rules! hashes {
    ($($program:ident, $has_math:literal: $single:expr, $double:expr;)*) => {$(
        mod $program {
            #[apply(check)]
            fn has_its_hash_in_f32() -> super::Verdict {
                super::check::<f32>(stringify!($program), super::$program, $single, $has_math)
            }

            #[apply(check)]
            fn has_its_hash_in_f64_where_the_device_has_it() -> super::Verdict {
                super::check::<f64>(stringify!($program), super::$program, $double, $has_math)
            }
        }
    )*};
}

hashes! {
    coupled_maps, false:
        [0x915e_3f6b_254d_4399, 0xb898_fb86_1821_0276],
        [0xc15e_cef6_7f71_ff23, 0x0ec2_f365_d2af_3d87];
    functions, true:
        [0x9278_09d5_cbd5_fa5b, 0x48cc_feac_b9dd_87e5],
        [0x06c8_76f8_5446_b8cf, 0x9027_894e_43c2_9523];
    sampling, true:
        [0xd502_54fb_6b0f_1815, 0xd7db_4260_7049_2ede],
        [0xd549_bfc5_1e1a_15c6, 0x1e55_580a_c5e2_7ce0];
    own_kernels, true:
        [0x68d9_f092_8656_8a32, 0x762b_d283_d856_f163],
        [0x1c04_9da0_59d2_7a02, 0x2a27_0584_62b9_de26];
}
