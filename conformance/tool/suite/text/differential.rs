//! Generated text gives the same bits on the CPU backend, on the device under test, and from that
//! device's own compiler. The last is the proof that C is read as C.

use clarray::kernel::ElementwiseKernel;
use clarray::opencl::Program;
use clarray::prelude::*;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::{device, reference, runner};
use proptest::collection::vec;
use proptest::prelude::*;

use super::generator::{Abilities, Generator};
use super::is_host;
use super::vector_generator::VectorGenerator;
use crate::suite::samples;

const PARAMETERS: &str = "short s, global const int *x, global const uint *y, \
    global ulong *first, global ulong *second";

const LEN: usize = 48;
const SCALAR: i16 = -1234;

type Arguments<'a> = (i16, &'a Array<i32>, &'a Array<u32>, &'a mut Array<u64>, &'a mut Array<u64>);

/// Both outputs of a kernel, on small numbers, extreme ones and scattered ones.
fn outputs(device: &Device, run: impl FnOnce(Arguments<'_>) -> clarray::Result<()>) -> Vec<u64> {
    let number = |k: u32| match k % 4 {
        0 => k / 4,
        1 => (1u32 << (k * 7 % 32)).wrapping_neg(),
        _ => k.wrapping_mul(0x9e37_79b9) >> (k % 3 * 9),
    };
    let x: Vec<i32> = (0..LEN as u32).map(|k| number(k) as i32).collect();
    let y: Vec<u32> = (0..LEN as u32).map(|k| number(k + k / 5)).collect();
    let (x, y) = (Array::from_slice(device, &x).unwrap(), Array::from_slice(device, &y).unwrap());
    let [mut first, mut second] = [(); 2].map(|()| Array::zeros(device, LEN).unwrap());
    run((SCALAR, &x, &y, &mut first, &mut second)).unwrap();
    [first.to_vec().unwrap(), second.to_vec().unwrap()].concat()
}

fn by_the_driver(preamble: &str, body: &str, arguments: Arguments<'_>) -> clarray::Result<()> {
    let source = format!(
        "#pragma clang diagnostic ignored \"-Weverything\"
        #pragma OPENCL FP_CONTRACT OFF\n{preamble}\nkernel void each({PARAMETERS}) {{
        const long i = get_global_id(0), n = {LEN};\n{body}}}"
    );
    // Leaving out brackets is the point, and so are comparisons of mixed signs. It is the reading
    // of the text that is compared, so the optimiser and its own faults are left out.
    let mut options = String::from("-w -cl-opt-disable");
    if device().info().f32_exact_division {
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    let kernel = Program::builder(&device()).options(options).build(source)?.kernel("each")?;
    // SAFETY: there is one work-item for each element. It writes only its own, and each other
    // subscript is a remainder of `n`.
    unsafe { kernel.launch(LEN, arguments) }.map(drop)
}

/// The random choices for a function and for two blocks.
fn dice() -> impl Strategy<Value = [Vec<u16>; 3]> {
    [(); 3].map(|()| vec(any::<u16>(), 600))
}

/// The preamble and the body of a kernel that `device` can be held to.
fn generate(device: &Device, dice: &[Vec<u16>; 3]) -> (String, String) {
    let info = device.info();
    let abilities = Abilities { double: info.f64, float_division: info.f32_exact_division };
    let generator = |at: usize| Generator::new(&dice[at], abilities);
    (generator(0).helper(), generator(1).body("first") + &generator(2).body("second"))
}

/// Runs a few kernels on `device`.
pub fn sample(device: &Device) -> Verdict {
    for (preamble, body) in samples(dice()).take(4).map(|dice| generate(device, &dice)) {
        let kernel = ElementwiseKernel::parse_with(&preamble, PARAMETERS, &body)?;
        outputs(device, |arguments| kernel.run(arguments));
    }
    Ok(())
}

#[apply(check)]
fn generated_text_means_what_the_drivers_own_compiler_makes_of_it() {
    compare(generate);
}

#[apply(check)]
fn generated_vectors_mean_what_the_drivers_own_compiler_makes_of_them() {
    compare(|_, dice| {
        let body = |at: usize, out| VectorGenerator(dice[at].iter()).body(out);
        (String::new(), body(0, "first") + &body(1, "second"))
    });
}

fn compare(generate: fn(&Device, &[Vec<u16>; 3]) -> (String, String)) {
    let device = device();
    let outcome = runner(30, 4).run(&dice(), |dice| {
        let (preamble, body) = generate(&device, &dice);
        let kernel = ElementwiseKernel::parse_with(&preamble, PARAMETERS, &body).unwrap();
        let want = outputs(&reference(), |arguments| kernel.run(arguments));
        if !is_host() {
            let ours = outputs(&device, |arguments| kernel.run(arguments));
            prop_assert!(ours == want, "the device disagrees on\n{preamble}\n{body}");
            let theirs = outputs(&device, |arguments| by_the_driver(&preamble, &body, arguments));
            prop_assert!(theirs == want, "its compiler disagrees on\n{preamble}\n{body}");
        }
        Ok(())
    });
    // The message holds the generated text, so the random numbers behind it are not printed.
    if let Err(proptest::test_runner::TestError::Fail(reason, _)) = &outcome {
        panic!("{reason}");
    }
    outcome.unwrap();
}
