//! The workloads under criterion, on the default device: `CLARRAY_DEVICE` chooses another.

use anyhow::Result;
use clarray_benches::{Inputs, Size, select, time_batch};
use criterion::{Criterion, SamplingMode, Throughput};

fn main() -> Result<()> {
    let device = clarray::default_device()?;
    // `cargo test --benches` leaves this flag out, and only wants to see each benchmark run.
    let quick = !std::env::args().any(|argument| argument == "--bench");
    let size = Size::of(&device, quick);
    let mut workloads = select(None)?;
    workloads.retain(|workload| {
        workload.applies_to(&device) && workload.case(size).is_supported_by(&device)
    });
    let cases: Vec<_> = workloads.iter().map(|workload| workload.case(size)).collect();

    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let mut inputs = Inputs::new(&device);
    for (index, (workload, case)) in workloads.iter().zip(&cases).enumerate() {
        inputs.keep_for(&cases[index..]);
        let mut group =
            criterion.benchmark_group(format!("{}/{}", device.id(), workload.group.name()));
        group.throughput(Throughput::Bytes(case.bytes)).sampling_mode(SamplingMode::Flat);
        // Made on first use, so that a workload which criterion filters out costs nothing.
        let mut job = None;
        group.bench_function(workload.name, |bencher| {
            let job =
                job.get_or_insert_with(|| case.checked_job(&mut inputs).expect("the check failed"));
            bencher.iter_custom(|calls| time_batch(&mut **job, calls).expect("a call failed"));
        });
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}
