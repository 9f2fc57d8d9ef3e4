//! The OpenCL C of representative kernels, for a GPU and for a CPU, is what `snapshots/` holds.
//!
//! After a change that is meant, run this with `UPDATE_EXPECT=1` and read the diff.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

use clarray::kernel::{self, ElementwiseKernel};
use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray::{Bins, DeviceInfo, DeviceKind, Result, linalg, ndimage};
use clarray_core::backend::{Backend, Buffer, LoneGroup, Program, Progress, Schedule};
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::Verified;
use clarray_opencl::preview::{Model, source};

/// A backend that runs nothing, and keeps the source of each kernel that it is to compile.
struct Recorder {
    info: DeviceInfo,
    model: Model,
    sources: Mutex<String>,
}

struct Empty(usize);

impl Buffer for Empty {
    fn size(&self) -> usize {
        self.0
    }
}

impl Program for Empty {
    fn source(&self) -> &str {
        ""
    }

    fn schedule(&self, _: &Geometry) -> Schedule<'_> {
        Schedule { kernels: Default::default(), scratch: 0 }
    }
}

impl Backend for Recorder {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Buffer>>> {
        Ok(Some(Box::new(Empty(bytes))))
    }

    unsafe fn write(&self, _: &dyn Buffer, _: usize, _: &[MaybeUninit<u8>]) -> Result<Progress> {
        Ok(Progress::Done)
    }

    unsafe fn read(&self, _: &dyn Buffer, _: usize, data: &mut [MaybeUninit<u8>]) -> Result<()> {
        data.fill(MaybeUninit::new(0));
        Ok(())
    }

    fn compile(&self, kernel: &Verified, class: &LayoutClass) -> Result<Box<dyn Program>> {
        *self.sources.lock().unwrap() = source(kernel, class, self.model)?;
        Ok(Box::new(Empty(0)))
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn lone_group(&self) -> Option<LoneGroup> {
        Some(LoneGroup { size: 1024, elements: usize::MAX, iterations: usize::MAX })
    }
}

/// Compares the last kernel that `run` builds with the snapshots of this name.
fn check(name: &str, run: fn(&Device) -> Result<Box<dyn Any>>) {
    for (model, folder) in [(Model::Gpu, "gpu"), (Model::Cpu, "cpu")] {
        let mut info = DeviceInfo::default();
        (info.kind, info.f64, info.compiler) = (DeviceKind::Gpu, true, true);
        (info.max_allocation, info.max_parameter_bytes) = (1 << 40, 4096);
        (info.max_work_group_size, info.local_memory, info.compute_units) = (1024, 48 << 10, 16);
        let recorder = Arc::new(Recorder { info, model, sources: Mutex::default() });
        let device = clarray_core::device::open(recorder.clone());
        let _result = run(&device).unwrap();
        device.synchronize().unwrap();
        let path = format!("{}/tests/snapshots/{folder}/{name}.snap", env!("CARGO_MANIFEST_DIR"));
        expect_test::expect_file![path].assert_eq(&recorder.sources.lock().unwrap());
    }
}

fn line<T: Number>(device: &Device) -> Array<T> {
    Array::zeros(device, 4096).unwrap()
}

fn square<T: Number>(device: &Device) -> Array<T> {
    Array::zeros(device, [64, 64]).unwrap()
}

fn large<T: Number>(device: &Device) -> Array<T> {
    Array::zeros(device, [512, 512]).unwrap()
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Particle {
    kind: u8,
    mass: f32,
    energy: f64,
}

fn product() -> Result<LoopKernel> {
    LoopKernel::parse("{ [i,j,k]: 0<=i,j,k<n }", "c[i,j] = sum(k, a[i,k] * b[k,j])")?
        .split_iname("i", 16)?
        .split_iname("j", 16)?
        .tag_inames("i_outer:g.1, i_inner:l.1, j_outer:g.0, j_inner:l.0")
}

macro_rules! snapshots {
    ($($name:ident($device:ident) $body:expr;)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), |$device| $body.map(|result| Box::new(result) as _));
        }
    )*};
}

snapshots! {
    map_axpy(d) (line::<f32>(d) * 2.0 + line::<f32>(d)).eval();
    map_bytes(d) (line::<u8>(d) / line::<u8>(d)).eval();
    map_complex(d) (line::<Complex32>(d) * line::<Complex32>(d)).eval();
    map_broadcast(d) (square::<f32>(d) - square::<f32>(d).slice(s![0, ..])?).eval();
    map_short_rows(d) {
        let points = Array::<f32>::ones(d, [1 << 18, 3])?;
        (&points - points.at(s![0])).eval()
    };
    map_strided(d) line::<f64>(d).slice(s![..;3])?.exp().eval();
    map_sine(d) line::<f32>(d).sin().eval();
    map_transposed(d) (square::<f32>(d).t() + square::<f32>(d)).eval();
    map_with_wide_indices(d) Array::<f32>::ones(d, 1 << 31);
    map_random(d) Philox::new(1).uniform::<f32>(d, 4096).eval();
    map_gather(d) line::<f32>(d).take(line::<i32>(d))?.eval();
    map_struct(d) {
        let particles = Array::from_slice(d, &[Particle { kind: 0, mass: 0.0, energy: 0.0 }; 8])?;
        particles.slice(s![..;2])?.eval()
    };
    closure_with_atomics(d) kernel::for_each(line::<u32>(d), &mut line::<f32>(d), |_, at, sums| {
        sums.atomic_add(at, 1.0);
    });
    text_with_a_loop(d) {
        let body = "int steps = 0; for (float z = x[i]; z < 4; z = z * z + 1) ++steps; y[i] = steps";
        ElementwiseKernel::parse("const float *x, int *y", body)?.run((line::<f32>(d), &mut line::<i32>(d)))
    };
    reduce_all(d) line::<f32>(d).sum();
    reduce_products(d) (line::<f32>(d) * line::<f32>(d)).sum();
    reduce_columns(d) square::<f32>(d).sum_axis(0);
    reduce_transposed(d) square::<f32>(d).t().sum();
    reduce_a_window(d) square::<i32>(d).slice(s![1.., 1..])?.max();
    reduce_to_a_position(d) line::<f32>(d).argmax();
    reduce_complex(d) line::<Complex64>(d).sum();
    reduce_siblings(d) {
        let x = line::<f32>(d);
        eval_all((x.min()?, x.max()?, x.mean()?))
    };
    reduce_pairs(d) {
        let x = line::<f32>(d);
        (x.insert_axis(1)? - &x).abs().sum_axis(1)
    };
    rows_centred(d) {
        let a = square::<f32>(d);
        (&a - a.mean_axis(KeepDims(1))?).eval()
    };
    rows_short(d) {
        let a = Array::<f32>::ones(d, [2048, 6])?;
        (&a / a.sum_axis(KeepDims(1))?).eval()
    };
    rows_ragged(d) {
        let a = Array::<f32>::ones(d, [8192, 1001])?;
        ((&a - a.mean_axis(KeepDims(1))?) / a.std_axis(KeepDims(1), 0)?).eval()
    };
    reduce_ragged_rows(d) Array::<f32>::ones(d, [8192, 1001])?.var_axis(1, 0);
    map_rolled(d) {
        let a = square::<f32>(d);
        (a.roll(0, 1)? + a.roll(1, -1)?).eval()
    };
    reduce_in_blocks(d) (large::<f32>(d).insert_axis(2)? * large::<f32>(d)).sum_axis(1);
    product_large(d) large::<f32>(d).matmul(large::<f32>(d));
    product_of_doubles(d) {
        let a = large::<f64>(d);
        (a.matmul(a.t())? * 2.0 + &a).eval()
    };
    product_with_a_vector(d) large::<f32>(d).matmul(large::<f32>(d).at(s![0]));
    product_of_small_matrices(d) {
        let stack = line::<Complex32>(d).reshape([256, 4, 4])?;
        stack.matmul(&stack)
    };
    dense_panel(d) linalg::Lu::new(square::<f32>(d).at(s![..20, ..20]));
    dense_in_registers(d) linalg::Lu::new(line::<f32>(d).reshape([1024, 2, 2])?);
    fourier_rows(d) square::<Complex32>(d).fft(1);
    fourier_columns(d) square::<Complex32>(d).at(s![..12, ..]).ifft(0);
    fourier_filter(d) (square::<f32>(d).at(s![.., ..8]).rfft(1)? * 2.0).irfft(1, 8);
    fourier_odd(d) square::<Complex32>(d).at(s![.., ..8]).irfft(1, 15);
    map_resampled(d) ndimage::rotate(square::<f32>(d), 30.0, 1, Pad::Edge);
    scan_all(d) line::<i32>(d).wrapping_cumsum(0);
    scan_floats(d) line::<f32>(d).cumsum(Exclusive(0));
    scan_columns(d) square::<f32>(d).cumsum(0);
    scatter_add_counts(d) line::<u8>(d).bincount(256);
    scatter_add_histogram(d) line::<f32>(d).histogram(&Bins::even(16, 0.0..=1.0)?);
    sort_values(d) line::<u32>(d).sorted();
    sort_positions(d) line::<f32>(d).argsort();
    loops_plain(d) product()?.bind("a", square::<f32>(d)).bind("b", square::<f32>(d)).run();
    loops_prefetched(d) {
        let tiled = product()?.split_iname("k", 16)?;
        let tiled = tiled.add_prefetch("a", "k_inner")?.add_prefetch("b", "k_inner")?;
        tiled.bind("a", square::<f32>(d)).bind("b", square::<f32>(d)).run()
    };
}
