//! The numbers that fit the schedules to a device.

use std::thread::available_parallelism;

use clarray_core::device::{DeviceInfo, DeviceKind};
use clarray_core::dtype::Prim;

use crate::quirks::warp::WARP;
use crate::quirks::{Target, estimates};

/// The local memory in which a sort's group of one has room for its counters and a tile.
pub const LEAST_LOCAL_MEMORY: usize = 4096;

/// How work is laid out on a device. It changes speed and nothing else.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The work-items in a group, as a power of two.
    pub(crate) group_size: usize,
    /// The most in a group that has a whole matrix to itself.
    pub(crate) largest_group: usize,
    /// The most registers for a work-item, where that lets a second group run beside the first.
    pub(crate) registers: Option<usize>,
    /// Whether a kernel takes its numbers as one struct.
    pub(crate) packs_numbers: bool,
    /// Whether a group must not have exactly two.
    pub(crate) shuns_pairs: bool,
    /// The bytes of local memory that a group may have.
    pub(crate) local_memory: usize,
    /// The most work-items in one launch.
    pub(crate) launch_items: usize,
    /// The most that one launch may cost, in simple instructions, if a watchdog may reset the device.
    pub(crate) launch_cost: Option<f64>,
    /// The most iterations that all the loops of one work-item may make, if the driver has a limit.
    pub(crate) iteration_limit: Option<u32>,
    /// Whether each work-item takes a long run of elements, as suits a CPU. Otherwise
    /// neighbouring work-items take neighbouring vectors, as suits a GPU.
    pub(crate) serial: bool,
    /// Whether positions have 64 bits, even in a geometry that needs only 32.
    pub(crate) wide: bool,
    /// Whether a sort always keeps positions in 64 bits, as it must in a row of over 2^32.
    pub(crate) wide_positions: bool,
    /// The work-groups that keep the device busy.
    pub(crate) groups: usize,
    /// The most rounds, of all its work-items together, that one group takes to merge a reduction's
    /// nodes. More are merged sooner in two launches.
    pub(crate) merged: usize,
    /// How many bytes ahead a group asks for the inputs of a later one, if groups start in order.
    pub(crate) lead: Option<usize>,
    /// Whether divisions and roots may be [guessed](super::guess), which pays only with quick estimates.
    pub(crate) guesses: bool,
    /// The most sums that a group keeps in local memory.
    pub(crate) cells: usize,
    /// The most packets that a work-item of a scan holds.
    pub(crate) held: usize,
    /// How often a work-group asks again for an earlier one's result before it computes that
    /// itself, if groups start in order so that asking pays.
    pub(crate) patience: Option<usize>,
    /// The size of the pinned chunks that large transfers pass through, if they do.
    pub(crate) staging: Option<usize>,
    /// The size of the pieces that large transfers are copied in by the host, if it can map the
    /// device's memory at no cost.
    pub(crate) mapping: Option<usize>,
    /// Whether a thread of their own makes launches that come in quick succession.
    pub(crate) has_feeder: bool,
}

impl Tuning {
    /// A GPU's schedules, scaled so that small arrays reach every path of them on any device.
    pub const MINIATURE_GPU: Tuning = Tuning {
        group_size: 8,
        largest_group: 8,
        registers: None,
        packs_numbers: true,
        shuns_pairs: true,
        local_memory: usize::MAX,
        launch_items: 640,
        launch_cost: None,
        iteration_limit: None,
        serial: false,
        wide: true,
        wide_positions: true,
        groups: 12,
        merged: 32,
        lead: Some(64),
        guesses: true,
        cells: 64,
        held: 2,
        patience: Some(0),
        staging: Some(4096),
        mapping: None,
        has_feeder: true,
    };

    /// Takes the largest work-group that is within a limit.
    pub(crate) fn limit_groups(&mut self, limit: usize) {
        let size = self.group_size.min(1 << limit.ilog2());
        self.group_size = if size == 2 && self.shuns_pairs { 1 } else { size };
        self.largest_group = self.largest_group.min(1 << limit.ilog2());
    }

    /// The tuning to try when a driver refuses a kernel of this one, if there is any less to ask for.
    pub(crate) fn reduced(mut self) -> Option<Tuning> {
        let before = (self.group_size, self.local_memory);
        self.limit_groups(self.group_size.div_ceil(2));
        self.local_memory = (before.1 / 2).max(before.1.min(LEAST_LOCAL_MEMORY));
        ((self.group_size, self.local_memory) != before).then_some(self)
    }

    /// Whether a group is made of whole warps, whose instructions it can use.
    pub(crate) fn has_warps(&self, target: Target) -> bool {
        target.has_warps && self.group_size >= WARP
    }

    /// The type of positions.
    pub(crate) fn index_type(&self) -> Prim {
        if self.wide { Prim::U64 } else { Prim::U32 }
    }

    /// Half of local memory, so that a second group can run while one waits.
    pub(crate) fn local_room(&self) -> usize {
        self.local_memory / 2
    }

    /// `budget` is what a launch may cost for each compute unit, if a watchdog may end it.
    pub(crate) fn for_device(info: &DeviceInfo, target: Target, budget: Option<f64>) -> Tuning {
        let serial = info.kind == DeviceKind::Cpu && !target.driver.runs_cpus_like_gpus();
        let group_size = if serial { 1 } else { 256 };
        Tuning {
            group_size,
            largest_group: match target.driver.understates_group_limits() {
                true => 1 << info.max_work_group_size.clamp(1, 1024).ilog2(),
                false => group_size,
            },
            registers: None,
            packs_numbers: target.driver.has_costly_parameters(),
            shuns_pairs: target.driver.miscompiles_pairs(),
            local_memory: info.local_memory,
            // AMD's drivers count work-items in 32 bits, and NVIDIA's count groups in 31.
            launch_items: i32::MAX as usize,
            launch_cost: budget.map(|each| each * info.compute_units as f64),
            iteration_limit: target.driver.iteration_limit(),
            serial,
            // With 32-bit indices, which may wrap, a CPU's compiler does not vectorise.
            wide: serial,
            wide_positions: false,
            mapping: (info.kind == DeviceKind::Cpu).then_some(2 << 20),
            // The driver has a thread too.
            has_feeder: info.kind == DeviceKind::Gpu
                && available_parallelism().is_ok_and(|cores| cores.get() > 2),
            groups: info.compute_units * if serial { 16 } else { 64 },
            merged: 1024,
            // About what memory gives in the time that one load takes.
            lead: target.driver.starts_groups_in_order().then_some(info.compute_units << 14),
            guesses: estimates::are_quick(target),
            cells: if serial { 1 << 14 } else { 1 << 13 },
            held: if info.kind == DeviceKind::Gpu { 4 } else { 2 },
            // A few milliseconds.
            patience: target.driver.starts_groups_in_order().then_some(1 << 13),
            staging: (!info.shares_host_memory && info.kind != DeviceKind::Simulator)
                .then_some(4 << 20),
        }
    }
}
