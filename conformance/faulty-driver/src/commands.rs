//! The functions that queue commands, and those that wait for them.

use std::ptr::null_mut;
use std::slice::from_raw_parts;

use cl3::error_codes::*;

use crate::export::{Handle, REFUSED, is_refused};
use crate::faults::is_due;
use crate::{State, TINY, own_state};

/// The arguments that every command has.
struct Command {
    name: &'static str,
    queue: Handle,
    blocks: bool,
    after: (u32, Handle),
    event: *mut Handle,
}

impl Command {
    unsafe fn run(self, pass: impl FnOnce() -> i32) -> i32 {
        let Command { name, queue, blocks, after: (count, list), event } = self;
        if is_refused(name) {
            return REFUSED;
        }
        let (number, is_dropped) = {
            let State { faults, ledger } = &mut *own_state();
            if faults.allocates_late && faults.memory.is_some_and(|all| ledger.bytes() > all) {
                return CL_MEM_OBJECT_ALLOCATION_FAILURE;
            }
            ledger.commands += 1;
            ledger.lingering.get_or_insert(0);
            let is_dropped = !blocks && is_due(&mut faults.fail_late);
            if is_dropped {
                (ledger.failed, ledger.unheard) =
                    (Some(name), Some((queue.addr(), ledger.commands)));
            }
            (ledger.commands, is_dropped)
        };
        // SAFETY: the arguments are those of a command.
        unsafe {
            let status = if blocks && hears_of_failure(queue.addr(), number) {
                real!(clFinish(queue) -> i32);
                CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            } else if is_dropped {
                real!(clEnqueueMarkerWithWaitList(queue, count, list, event) -> i32)
            } else {
                pass()
            };
            if status == CL_SUCCESS && !event.is_null() {
                own_state().ledger.add(name, *event).command = (queue.addr(), number, is_dropped);
            }
            status
        }
    }
}

/// Notes a wait for a queue's commands up to `number`, and says whether it hears of a failure.
fn hears_of_failure(queue: usize, number: usize) -> bool {
    let ledger = &mut own_state().ledger;
    ledger.lingering = None;
    ledger.unheard.take_if(|failed| failed.0 == queue && failed.1 <= number).is_some()
}

/// Exports commands, whose queue and list of events need not be written out.
macro_rules! commands {
    ($($name:ident($($argument:ident: $type:ty),*) $(if $blocks:ident)? $(=> |$own:pat_param| $body:expr)?;)*) => {$(
        export!(
            $name(queue: Handle, $($argument: $type,)* count: u32, list: Handle, event: *mut Handle) -> i32,
            |pass| {
                let blocks = [0 $(, $blocks)?].iter().any(|&flag: &u32| flag != 0);
                let command = Command { name: stringify!($name), queue, blocks, after: (count, list), event };
                command.run(|| body!(pass $(, |$own| $body)?))
            }
        );
    )*};
}

unsafe fn check_limits(kernel: Handle, group: &[usize]) -> i32 {
    // SAFETY: passed on to the caller.
    let local = unsafe { crate::objects::local_memory_of(kernel) };
    let parameters = own_state().ledger.get(kernel).map_or(0, |k| k.arguments.values().sum());
    if group.iter().product::<usize>() > TINY.kernel_group {
        CL_INVALID_WORK_GROUP_SIZE
    } else if local
        > own_state().faults.local_memory.map_or(TINY.local_memory, |bytes| bytes as u64)
        || parameters > TINY.parameter_bytes
    {
        CL_OUT_OF_RESOURCES
    } else {
        CL_SUCCESS
    }
}

unsafe fn check_launch(kernel: Handle, items: &[usize], group: &[usize]) -> i32 {
    let faults = own_state().faults.clone();
    if faults.max_global_size.is_some_and(|most| items.iter().any(|&side| side > most)) {
        CL_INVALID_GLOBAL_WORK_SIZE
    } else if faults.launch_group.is_some_and(|most| group.iter().product::<usize>() > most) {
        CL_OUT_OF_RESOURCES
    } else if faults.tiny_limits {
        // SAFETY: passed on to the caller.
        unsafe { check_limits(kernel, group) }
    } else {
        CL_SUCCESS
    }
}

commands! {
    clEnqueueMarkerWithWaitList();
    clEnqueueBarrierWithWaitList();
    clEnqueueMigrateMemObjects(buffers: u32, handles: Handle, flags: u64);
    clEnqueueUnmapMemObject(memory: Handle, start: Handle);
    clEnqueueCopyBuffer(from: Handle, to: Handle, source: usize, target: usize, size: usize);
    clEnqueueCopyBufferToImage(from: Handle, to: Handle, at: usize, origin: Handle, size: Handle);
    clEnqueueCopyImageToBuffer(from: Handle, to: Handle, origin: Handle, size: Handle, at: usize);
    clEnqueueWriteBuffer(to: Handle, blocks: u32, at: usize, size: usize, from: Handle) if blocks;

    clEnqueueReadBuffer(from: Handle, blocks: u32, at: usize, size: usize, to: *mut u32) if blocks
    => |pass| {
        let status = pass();
        if let Some(bit) = own_state().faults.flips_bit.filter(|_| blocks != 0 && size >= 4) {
            to.write_unaligned(to.read_unaligned() ^ 1 << bit);
        }
        status
    };
}

export!(
    clEnqueueNDRangeKernel(
        queue: Handle, kernel: Handle, rank: u32, offset: Handle, global: *const usize,
        local: *const usize, count: u32, list: Handle, event: *mut Handle
    ) -> i32,
    |pass| {
        let (name, items) = ("clEnqueueNDRangeKernel", from_raw_parts(global, rank as usize));
        let group = if local.is_null() { &[] } else { from_raw_parts(local, rank as usize) };
        Command { name, queue, blocks: false, after: (count, list), event }.run(|| {
            let status = check_launch(kernel, items, group);
            if status != CL_SUCCESS {
                return status;
            }
            own_state().ledger.launches.push(items.iter().product());
            if own_state().faults.skips_launches {
                return real!(clEnqueueMarkerWithWaitList(queue, count, list, event) -> i32);
            }
            pass()
        })
    }
);

export!(
    clEnqueueMapBuffer(
        queue: Handle, buffer: Handle, blocks: u32, flags: u64, at: usize, size: usize, count: u32,
        list: Handle, event: *mut Handle, code: *mut i32
    ) -> Handle,
    |pass| {
        let (name, mut start) = ("clEnqueueMapBuffer", null_mut());
        let command = Command { name, queue, blocks: blocks != 0, after: (count, list), event };
        *code = command.run(|| {
            start = pass();
            *code
        });
        start
    }
);

calls! {
    clFlush(queue: Handle);

    clFinish(queue: Handle) => |pass| {
        let status = pass();
        if hears_of_failure(queue.addr(), usize::MAX) { REFUSED } else { status }
    };

    clWaitForEvents(count: u32, events: *const Handle) => |pass| {
        let mut status = pass();
        for &event in from_raw_parts(events, count as usize) {
            let command = own_state().ledger.get(event).map(|event| event.command);
            let (queue, number, has_failed) = command.unwrap_or_default();
            if hears_of_failure(queue, number) || has_failed {
                status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
            }
        }
        status
    };
}
