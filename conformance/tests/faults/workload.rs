//! One step for each kind of operation. Each reads `x`, and writes `y` at most once.

use clarray::kernel::{self, ElementwiseKernel, ReductionKernel};
use clarray::loops::LoopKernel;
use clarray::opencl::{self, *};
use clarray::prelude::*;
use clarray::{Result, concatenate};

pub type Step = (&'static str, fn(x: &Array<i32>, y: &mut Array<i32>) -> Result<()>);

/// The length of both arrays. It takes several of the miniature tuning's work-groups and chunks.
pub const LEN: usize = 3000;

pub fn arrays(device: &Device) -> Result<(Array<i32>, Array<i32>)> {
    let x = Vec::from_iter((0..LEN as i32).map(|at| at * 7 % LEN as i32));
    Ok((Array::from_slice(device, &x)?, Array::from_slice(device, &[-1; LEN])?))
}

/// What runs on any backend, so that the CPU backend has the answer.
pub const PORTABLE: &[Step] = &[
    ("transfers", |x, y| {
        let first = x.slice(s![..1])?.item()?;
        let busy = (x + first).eval()?;
        let queued = Array::from_slice(x.device(), &[3])?;
        y.copy_from_slice(&(busy * queued).eval()?.to_vec()?)
    }),
    ("in place", |x, y| {
        *y += x;
        Ok(())
    }),
    ("overlap", |x, y| y.assign_at(s![1..], y.slice(s![..-1])? + x.slice(s![1..])?)),
    ("transpose", |x, y| y.assign(x.reshape([50, 60])?.t().reshape(LEN)?)),
    ("split", |x, y| y.assign((0..300).fold(Expr::from(x), |sum, _| (sum ^ x) + x))),
    ("join", |x, y| y.assign(concatenate(0, [x.slice(s![9..])?, x.slice(s![..9])?])?)),
    ("reduce", |x, y| y.assign(x.max()?)),
    ("reduce an axis", |x, y| y.assign_at(s![..3], x.reshape([1000, 3])?.min_axis(0)?)),
    ("gather", |x, y| y.assign(x.take(x)?)),
    ("scatter", |x, y| y.put(x, x)),
    ("scan", |x, y| y.assign(x.wrapping_cumsum(0)?)),
    ("compress", |x, y| y.assign_at(s![..100], x.compress(x.less(100))?)),
    ("sort", |x, y| y.assign(x.cast::<i16>().argsort()?.cast::<i32>())),
    ("scatter-add", |x, y| y.scatter_add(x % 7, x)),
    ("random", |x, y| y.assign(Philox::new(1).bits::<i32>(x.device(), LEN))),
    ("closure", |x, y| kernel::for_each(x, y, |_, x, y| _ = y.atomic_max(x / 2, x))),
    ("text", |x, y| ElementwiseKernel::parse("int *x, int *y", "y[i] = x[x[i]]")?.run((x, y))),
    ("text reduction", |x, y| {
        y.assign(ReductionKernel::<i32>::parse("int *x", "x[i] * i", "a ^ b", "0")?.run(x)?)
    }),
    ("loops", |x, y| {
        let kernel =
            LoopKernel::parse("{ [i,j]: 0<=i,j<n }", "y[i] = x[i] + 1\ny[j] = y[j] * x[n-1-j]")?
                .split_iname("i", 2)?
                .tag_inames("i_outer:g.0, i_inner:l.0")?
                .add_prefetch("x", "i_inner")?;
        kernel.bind("x", x).bind("y", y).run().map(drop)
    }),
];

/// Transfers that are large enough for a CPU's memory to be mapped.
pub const MAPPED: Step = ("large transfers", |x, y| {
    let large = Array::from_slice(x.device(), &x.to_vec()?.repeat(700))?;
    y.copy_from_slice(&large.to_vec()?[5..][..LEN])
});

const COPY: &str = "kernel void copy(global const int *from, global int *to) {
    to[get_global_id(0)] = from[get_global_id(0)];
}";

fn copy(program: Program, launch: Launch, x: &Array<i32>, y: &mut Array<i32>) -> Result<Event> {
    // SAFETY: each work-item has an element of both.
    unsafe { program.kernel("copy")?.launch(launch, (x, y)) }
}

fn copier(x: &Array<i32>) -> Result<Program> {
    Program::from_source(x.device(), COPY)
}

/// What needs `clarray::opencl`. Each makes `y` a copy of `x`.
pub const RAW: &[Step] = &[
    ("raw kernel", |x, y| copy(copier(x)?, Launch::new(LEN), x, y)?.wait()),
    ("raw kernel on views", |x, y| {
        let (kernel, mut both) =
            (copier(x)?.kernel("copy")?, Array::from_slice(x.device(), &[0; LEN + 1024])?);
        // SAFETY: each work-item has an element of both. One view is aligned, and one is not.
        unsafe {
            kernel.launch(LEN, (x, both.slice_mut(s![1024..])?))?;
            kernel.launch(LEN, (both.slice(s![1024..])?, both.slice_mut(s![1..LEN + 1])?))?;
        }
        *y = both.slice(s![1..LEN + 1])?;
        Ok(())
    }),
    ("further queue", |x, y| {
        let (queue, mut between) =
            (Queue::new(x.device())?, Array::from_slice(x.device(), &[0; LEN])?);
        copy(copier(x)?, Launch::new(LEN), x, &mut between)?;
        copy(copier(x)?, Launch::new(LEN).on(&queue), &between, y)?.times().map(drop)
    }),
    ("queued transfers", |x, y| {
        let (own, further) = (Queue::of(x.device())?, Queue::new(x.device())?);
        let mut between = Array::from_slice(x.device(), &[0; LEN])?;
        let download = own.read(x)?;
        let _ = x.device().synchronize();
        own.write(&mut between, download.wait()?)?;
        further.write(y, further.read(&between)?.wait()?)?;
        further.finish()
    }),
    ("user event", |x, y| {
        let gate = UserEvent::new(x.device())?;
        Queue::of(x.device())?.wait_for([&*gate])?;
        Queue::of(x.device())?
            .write(y, Vec::from_iter((0..LEN as i32).map(|at| at * 7 % LEN as i32)))?;
        gate.complete()
    }),
    ("mapping", |x, y| {
        let from = Mapped::new(x)?;
        MappedMut::new(y)?.copy_from_slice(&from);
        Ok(())
    }),
    ("shared buffer", |x, y| {
        let buffer = Buffer::new(x)?;
        // SAFETY: the buffer holds `x`, which nothing writes.
        let twin = unsafe { opencl::adopt_buffer::<i32>(x.device(), buffer.as_raw(), LEN) }?;
        y.copy_from_slice(&twin.to_vec()?)
    }),
    ("image", |x, y| {
        Sampler::new(x.device(), Addressing::Clamp, Filter::Nearest)?;
        let format = ImageFormat::new(ChannelOrder::R, ChannelType::SignedInt32);
        *y = Image::from_array(format, x.reshape([50, 60])?)?.to_array()?.reshape(LEN)?;
        Ok(())
    }),
    ("binary", |x, y| {
        // SAFETY: the driver has just made it.
        let program = unsafe { Program::from_binary(x.device(), &copier(x)?.binary()?) }?;
        copy(program, Launch::new(LEN), x, y).map(drop)
    }),
    ("link", |x, y| {
        let builder = Program::builder(x.device());
        copy(builder.link([&builder.compile(COPY)?])?, Launch::new(LEN), x, y).map(drop)
    }),
];
