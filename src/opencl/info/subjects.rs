//! Which queries each kind of object takes, and the call that answers them.

use clarray_core::device::lock;
use clarray_opencl::driver::codes::CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
use clarray_opencl::driver::{Failure, Outcome};
use clarray_opencl::runtime::Description;

use super::device::{DEVICE, PLATFORM};
use super::objects::{CONTEXT, EVENT, IMAGE, KERNEL, MEMORY, PARAMETER, PROGRAM, QUEUE, SAMPLER};
use super::query::{Answers, Inspect, Row, Subject};
use crate::opencl::context::describe;
use crate::opencl::{
    Buffer, Context, Event, Image, Kernel, Object, Parameter, Platform, Program, Queue, Sampler,
};
use crate::{Device, Result};

/// Each entry has a type, the tables that it takes, its device, and how it asks.
macro_rules! subjects {
    ($($type:ty [$($table:ident of $owner:ty),+] |$this:ident, $id:pat_param, $code:ident|
        $device:expr, $ask:expr;)*) => {$(
        impl Subject for $type {
            fn tables(&self) -> &'static [&'static [Row]] {
                &[$($table),+]
            }

            fn description(&self) -> Result<&Description> {
                let $this = self;
                describe($device)
            }

            fn ask(&self, device: &Description, $code: u32) -> Outcome<Vec<u8>> {
                let ($this, $id) = (self, device.id);
                $ask
            }
        }

        impl Inspect for $type {}
        $(impl Answers<$owner> for $type {})+
    )*};
}

subjects! {
    Device [DEVICE of Device] |it, _, code|
        it, describe(it).expect("it has been described").ask(code);
    Context [CONTEXT of Context] |it, _, code| &it.device, it.opened.context.ask(code);
    Queue [QUEUE of Queue] |it, _, code| it.device(), it.handle.ask(code);
    Program [PROGRAM of Program] |it, id, code| it.device(), it.built.program.ask(id, code);
    Object [PROGRAM of Program] |it, id, code| it.0.device(), it.0.built.program.ask(id, code);
    Kernel [KERNEL of Kernel] |it, id, code| it.program.device(), lock(&it.handle).ask(id, code);
    Parameter [PARAMETER of Parameter] |it, _, code|
        &it.context.device, it.declared.as_ref().map(|known| known.answer(code)).ok_or(UNDESCRIBED);
    Buffer<'_> [MEMORY of Buffer<'static>] |it, _, code| &it.context.device, it.memory().ask(code);
    Image [MEMORY of Buffer<'static>, IMAGE of Image] |it, _, code|
        it.device(), it.handle.ask(code);
    Sampler [SAMPLER of Sampler] |it, _, code| &it.context.device, it.handle.ask(code);
    Event [EVENT of Event] |it, _, code| &it.0.context.device, it.0.steps.main.ask(code);
}

const UNDESCRIBED: Failure =
    Failure { call: "clGetKernelArgInfo", code: CL_KERNEL_ARG_INFO_NOT_AVAILABLE };

impl Subject for Platform {
    fn tables(&self) -> &'static [&'static [Row]] {
        &[PLATFORM]
    }

    fn description(&self) -> Result<&Description> {
        Ok(&self.0)
    }

    fn ask(&self, device: &Description, code: u32) -> Outcome<Vec<u8>> {
        device.ask_platform(code)
    }

    fn version(&self, device: &Description) -> (u32, u32) {
        device.platform_version()
    }
}

impl Inspect for Platform {}
impl Answers<Platform> for Platform {}
