//! Launches that are cut, for a driver that counts in 32 bits or a GPU with a watchdog.

use clarray::Result;
use clarray::kernel::{self, ElementwiseKernel};
use clarray::loops::LoopKernel;
use clarray::opencl::Queue;
use clarray::prelude::*;
use clarray_faulty_driver::state;

use crate::support::{assert_mentions, with_faults, with_gpu_schedules};

/// The global sizes of the launches that `work` makes.
fn launches<T>(work: impl FnOnce() -> Result<T>) -> Result<Vec<usize>> {
    state().ledger.launches.clear();
    work()?;
    Ok(std::mem::take(&mut state().ledger.launches))
}

fn in_groups(kernel: LoopKernel) -> Result<LoopKernel> {
    (kernel.split_iname("i", 16)?.split_iname("j", 16)?)
        .tag_inames("i_outer:g.1, i_inner:l.1, j_outer:g.0, j_inner:l.0")
}

fn product() -> Result<LoopKernel> {
    LoopKernel::parse("{ [i,j,k]: 0<=i,j,k<n }", "c[i,j] = sum(k, a[i,k] * b[k,j])")
}

/// The launches of a product of two squares that take no memory.
fn launches_of_product(device: &Device, kernel: &LoopKernel, side: usize) -> Result<Vec<usize>> {
    let a = Array::from_slice(device, &[1.0f32])?.broadcast_to([side, side])?;
    launches(|| kernel.bind("a", &a).bind("b", &a).run()?.get::<f32>("c"))
}

#[test]
fn no_global_size_passes_32_bits() {
    with_faults("gpu,headless_nvidia,skips_launches,max_global_size=4294967295", |device| {
        let (len, mut counter) = (3usize << 36, Array::from_slice(device, &[0])?);
        let many = Array::from_slice(device, &[1])?.broadcast_to(len)?;
        let sizes =
            launches(|| kernel::for_each(&many, &mut counter, |_, x, to| _ = to.atomic_max(0, x)))?;
        assert!(sizes.len() > 1 && sizes.iter().sum::<usize>() >= len / 16, "{sizes:?}");
        let sizes = launches(|| many.broadcast_to([1 << 10, len])?.max()?.eval())?;
        assert!(sizes.iter().sum::<usize>() > 1 << 32, "{sizes:?}");
        Ok(())
    });
}

#[test]
fn a_gpu_that_has_no_watchdog_runs_long_kernels_whole() {
    with_faults("gpu,headless_nvidia,skips_launches", |device| {
        assert_eq!(launches_of_product(device, &in_groups(product()?)?, 4096)?, [1 << 24]);
        let ramp = Expr::arange(device, 0, 1 << 30, 1).cast::<f32>();
        assert_eq!(launches(|| ramp.sin().sum()?.eval())?.len(), 2);
        Ok(())
    });
}

#[test]
fn under_a_watchdog_a_launch_is_as_long_as_its_loops_allow() {
    with_faults("gpu,skips_launches", |device| {
        let tiled = in_groups(product()?)?.split_iname("k", 16)?.add_prefetch("a", "k_inner")?;
        for kernel in [product()?, in_groups(product()?)?, tiled] {
            assert_eq!(launches_of_product(device, &kernel, 64)?.len(), 1);
            let sizes = launches_of_product(device, &kernel, 2048)?;
            // Each work-item makes 2048 iterations, and one launch may give a compute unit some
            // millions.
            assert!((1 << 20..1 << 27).contains(&(sizes[0] * 2048)), "{}", sizes[0]);
        }
        let x = Array::from_slice(device, &vec![1; 1 << 16])?;
        let window = LoopKernel::parse("{ [i,j]: 0<=i<n and i<=j<i+3 }", "y[i] = sum(j, x[j])")?;
        assert_eq!(launches(|| window.bind("x", &x).run().map(drop))?.len(), 1);

        let counted = |iterations: i32| {
            let sum = kernel::map(&x, |k, x| {
                let sum = k.var(x);
                k.for_range(0, iterations, |at| sum.update(|sum| sum ^ at));
                sum.get()
            });
            launches(|| sum.eval())
        };
        assert_eq!((counted(10)?.len(), counted(10_000_000)?[0]), (1, 256));
        let text = "for (int k = iterations; k > 0; k -= 2) y[i] += k;";
        let (text, mut y) =
            (ElementwiseKernel::parse("int *y, int iterations", text)?, x.flip(0)?.eval()?);
        assert_eq!(launches(|| text.run((&mut y, 10)))?.len(), 1);
        assert_eq!(launches(|| text.run((&mut y, 10_000_000)))?[0], 256);
        let open = ElementwiseKernel::parse("int *y", "while (y[i] % 7) y[i] *= y[i];")?;
        assert!(launches(|| open.run(&mut y))?.len() > 16);
        Ok(())
    });
}

#[test]
fn kernels_that_are_cut_for_a_watchdog_give_the_right_answers() {
    with_faults("gpu", |device| {
        let side = 512;
        let host = ndarray::Array2::from_shape_fn((side, side), |(i, j)| ((i * 7 + j) % 5) as f32);
        let (a, kernel) = (Array::from_ndarray(device, &host)?, in_groups(product()?)?);
        state().faults.max_global_size = Some(side * side / 2);
        let c = kernel.bind("a", &a).bind("b", &a).run()?.get::<f32>("c")?;
        let want = kernel.bind("a", a.to_device(&clarray::device("cpu")?)?);
        let want = want.bind("b", a.to_device(&clarray::device("cpu")?)?).run()?.get::<f32>("c")?;
        assert!(c.to_vec()? == want.to_vec()?);

        // Large enough that one launch goes forwards and the next backwards.
        let len = (1 << 18) + 77;
        let mut x = Array::from_slice(device, &Vec::from_iter(0..len))?;
        let next_multiple = ElementwiseKernel::parse("int *x", "do ++x[i]; while (x[i] % 3);")?;
        for round in 1..=2 {
            assert!(launches(|| next_multiple.run(&mut x))?.len() > 1);
            assert!(x.to_vec()?.into_iter().eq((0..len).map(|at| (at / 3 + round) * 3)));
        }
        Ok(())
    });
}

#[test]
fn a_launch_that_fails_after_its_first_piece_spoils_its_output_and_nothing_else() {
    with_faults("", |device| {
        let (device, ones) = (&with_gpu_schedules(device), vec![1; 10_000]);
        let x = Array::from_slice(device, &ones)?;
        let mut spoilt = 0;
        for call in 1.. {
            let mut y = (&x + &x).eval()?;
            state().faults.fail_call = Some(call);
            let outcome = y.assign(&y + &x);
            if state().faults.fail_call.take().is_some() {
                break;
            }
            let read = match call % 2 {
                0 => y.to_vec(),
                _ => Queue::of(device)?.read(&y).and_then(|download| download.wait()),
            };
            match read {
                Ok(got) => assert!(got == vec![if outcome.is_ok() { 3 } else { 2 }; ones.len()]),
                Err(error) => {
                    assert_mentions(error, &["CL_OUT_OF_RESOURCES"]);
                    spoilt += usize::from(outcome.is_ok() && y.to_vec().is_err());
                }
            }
            assert!(x.to_vec()? == ones);
        }
        assert!(spoilt >= 2, "{spoilt}");
        Ok(())
    });
}
