//! Compare-and-swap and its relatives, with many elements at each place.

use clarray::kernel::ElementwiseKernel;
use clarray::prelude::*;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::device;

use super::{array, assert_says};

const ADD: &str = "void add(volatile global float *place, float more) {
    union { uint bits; float value; } old, sum;
    do {
        old.value = *place;
        sum.value = old.value + more;
    } while (atomic_cmpxchg((volatile global uint *)place, old.bits, sum.bits) != old.bits);
}";

const COUNT: usize = 96;

fn add_floats(device: &Device, places: &[i32]) -> clarray::Result<Vec<Complex32>> {
    let body = "add((global float *)&z[at[i]], 0.5f); add((global float *)(z + at[i]) + 1, i)";
    let mut sums = Array::<Complex32>::zeros(device, 2)?;
    let kernel = ElementwiseKernel::parse_with(ADD, "const int *at, float2 *z", body)?;
    kernel.run((Array::from_slice(device, places)?, &mut sums))?;
    sums.to_vec()
}

fn update_bits(device: &Device) -> clarray::Result<(Vec<u32>, Vec<f32>, Vec<u32>)> {
    let body =
        "atomic_or(w, 1u << i % 8); atomic_and(w + 1, ~(1u << i % 4)); atomic_xor(w + 2, i % 5);
        old[i] = atomic_xchg(w + 3, i + 1); atomic_max((int *)f, as_int((float)i));";
    let kernel = ElementwiseKernel::parse("uint *old, uint *w, float *f", body)?;
    let (mut old, mut floats) =
        (Array::<u32>::zeros(device, COUNT)?, Array::<f32>::zeros(device, 1)?);
    let mut words = Array::from_slice(device, &[0x100u32, 0xff, 0, 0])?;
    kernel.run((&mut old, &mut words, &mut floats))?;
    Ok((words.to_vec()?, floats.to_vec()?, old.to_vec()?))
}

/// Runs each kind of update on `device`.
pub fn sample(device: &Device) -> Verdict {
    add_floats(device, &[0])?;
    Ok(update_bits(device).map(drop)?)
}

#[apply(check)]
fn floats_are_added_by_a_loop_of_swaps() -> clarray::Result<()> {
    let places: Vec<i32> = (0..COUNT as i32).map(|i| i % 2).collect();
    assert_eq!(
        add_floats(&device(), &places)?,
        [Complex32::new(24.0, 2256.0), Complex32::new(24.0, 2304.0)]
    );
    assert_says(add_floats(&device(), &[0, 2]), &["index 2 is out of bounds for length 2"]);
    Ok(())
}

#[apply(check)]
fn bitwise_updates_and_exchanges_lose_nothing() -> clarray::Result<()> {
    let (words, floats, mut seen) = update_bits(&device())?;
    let parity = (0..COUNT as u32).fold(0, |all, i| all ^ (i % 5));
    assert_eq!((&words[..3], floats), (&[0x1ff, 0xf0, parity][..], vec![95.0]));
    seen.push(words[3]);
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(0..=COUNT as u32));
    Ok(())
}

#[apply(check)]
fn a_swap_of_64_bits_works_or_the_device_says_that_it_has_none() -> clarray::Result<()> {
    let kernel = ElementwiseKernel::parse(
        "int *won, long *x",
        "won[i] = atom_cmpxchg(x, -1, 1L << 40) == -1",
    )?;
    let (mut won, mut x) = (array(&[0; 9]), array(&[-1i64]));
    match kernel.run((&mut won, &mut x)) {
        Ok(()) => assert_eq!((won.to_vec()?.iter().sum::<i32>(), x.to_vec()?), (1, vec![1 << 40])),
        refused => assert_says(refused, &["64-bit atomics"]),
    }
    Ok(())
}
