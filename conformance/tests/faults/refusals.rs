//! Drivers that refuse what others allow: large kernels, large groups and null buffers.

use clarray::Result;
use clarray::kernel::Val;
use clarray::prelude::*;
use clarray_faulty_driver::state;

use crate::support::{assert_mentions, with_faults};
use crate::sweep::answer;
use crate::workload::{PORTABLE, arrays};

macro_rules! wide {
    ($($field:ident)*) => {
        /// 33 floats, so that one for each of 256 work-items is just over 32 KiB.
        #[derive(Clone, Copy, Debug, PartialEq, Element)]
        #[repr(C)]
        struct Wide { $($field: f32),* }

        fn wide(x: f32) -> Wide {
            Wide { $($field: x),* }
        }

        fn add<'k>(a: Val<'k, Wide>, b: Val<'k, Wide>) -> Val<'k, Wide> {
            WideVal { $($field: a.$field + b.$field),* }.into()
        }
    };
}
wide!(a b c d e f g h i j k l m n o p q r s t u v w x y z aa ab ac ad ae af ag);

fn assert_right(device: &Device, names: &[&str]) -> Result<()> {
    for name in names {
        let step = *PORTABLE.iter().find(|step| step.0 == *name).unwrap();
        let (x, mut y) = arrays(device)?;
        step.1(&x, &mut y).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(y.to_vec()? == answer(step), "{name} is wrong");
    }
    Ok(())
}

#[test]
fn a_reduction_of_a_wide_struct_is_built_to_fit_32_kib() {
    with_faults("gpu,local_memory=32768,kernel_local_memory=32768", |device| {
        let x = Array::from_slice(device, &[wide(1.0); 1200])?;
        assert_eq!(x.reduce(wide(0.0), add)?.item()?, wide(1200.0));
        // The limit must also be kept on a driver that would not refuse the kernel.
        assert_eq!(state().ledger.programs, 1);
        Ok(())
    });
}

#[test]
fn a_kernel_that_cannot_be_created_is_built_again_with_less_local_memory() {
    with_faults("gpu,local_memory=32768,kernel_local_memory=8192", |device| {
        assert_right(device, &["transpose", "scatter-add", "sort"])?;
        state().faults.kernel_local_memory = Some(600);
        assert_right(device, &["reduce"])?;
        state().faults.max_arguments = Some(1);
        state().faults.kernel_local_memory = None;
        let x = Array::from_slice(device, &[1u8])?;
        assert_mentions((!&x).eval().unwrap_err(), &["clCreateKernel", "CL_INVALID_KERNEL"]);
        Ok(())
    });
}

#[test]
fn a_launch_that_is_refused_is_made_with_smaller_groups() {
    with_faults("gpu,launch_group=128", |device| {
        assert_right(device, &["in place", "scan", "sort"])?;
        // This takes two launches and scratch memory, and the second time nothing is refused.
        let long = Array::from_slice(device, &vec![1i32; 1 << 16])?;
        for _ in 0..2 {
            assert_eq!(long.sum()?.item()?, 1 << 16);
        }
        Ok(())
    });
}

#[test]
fn no_argument_is_a_null_buffer() {
    with_faults("rejects_null_buffers", |device| {
        assert_right(device, &["reduce", "scan", "compress", "sort"])
    });
}

#[test]
fn the_widest_kernels_keep_to_the_128_arguments_that_every_driver_takes() {
    with_faults("max_arguments=128", |device| {
        assert_eq!(device.info().max_parameter_bytes, 1024);
        let inputs = (0..40i32)
            .map(|at| Array::from_slice(device, &[at; 24])?.reshape([4, 6])?.slice(s![..;2, ..;2]));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let terms = inputs.iter().map(|input| input * 2);
        let sum = terms.fold(Expr::from(inputs[0].take(&inputs[0])?), |sum, term| sum + term);
        assert_eq!(sum.sum_axis(0)?.to_vec()?, [3120; 3]);
        Ok(())
    });
}
