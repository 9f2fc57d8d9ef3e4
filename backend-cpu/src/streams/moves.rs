//! Moves a block of each stream between its buffer and a machine.

use super::{Port, Walker};
use crate::blocks::{Block, divide};
use crate::bypass::Bypass;
use crate::copies::{NARROW, copy_narrow, copy_run, copy_tile};
use crate::machine::{Gathered, Machine, Spread};
use crate::ops::with_type;
use crate::simd::{prefetch, vectorised};
use crate::transpose::{Tile, transpose};

impl Walker<'_> {
    /// Gives a machine a block of one of its arguments.
    ///
    /// # Safety
    /// The launch must be valid, and the block must lie within the axes and the machine's lanes.
    #[inline]
    pub unsafe fn load(&self, machine: &mut Machine<'_>, arg: usize, port: &Port, block: Block) {
        match self.in_place(port, block) {
            Some(lanes) => machine.set_arg(arg, lanes),
            None if machine.can_spread_arg(arg)
                && let Some((start, spread)) = self.spread(port, block) =>
            {
                machine.spread_arg(arg, start, spread)
            }
            None if machine.can_spread_arg(arg)
                && let Some(row) = self.repeated_row(port, block) =>
            {
                // SAFETY: passed on to the caller.
                unsafe { self.gather(machine, arg, port, row) };
                let spread = Spread { rows: Some((row.columns, 0)), ..Spread::default() };
                machine.spread_arg(arg, machine.arg_lanes(arg), spread)
            }
            // SAFETY: passed on to the caller.
            None if port.maps.is_empty() => unsafe { self.gather(machine, arg, port, block) },
            // SAFETY: as above.
            None if port.is_listed() => unsafe { self.follow_list(machine, arg, port, block) },
            // SAFETY: as above.
            None => unsafe { self.follow_maps(machine, arg, port, block) },
        }
    }

    /// A block that is one run, or one run over and over. A stream that is broadcast comes back to the same one, which
    /// nothing writes meanwhile.
    #[inline]
    fn run_of(&self, port: &Port, block: Block) -> Option<Gathered> {
        let repeats = || {
            self.tracks[port.stream].movement.repeats
                && (block.rows == 1 || block.columns == self.inner_len())
                && divide(block.start, self.inner_len()).1 == 0
        };
        (self.is_one_run(port.stream, block) || repeats()).then(|| Gathered {
            position: self.position(port.stream, block.start),
            stride: self.stride(port.stream),
            len: block.len(),
        })
    }

    unsafe fn gather(&self, machine: &mut Machine<'_>, arg: usize, port: &Port, block: Block) {
        let (stride, run) = (self.stride(port.stream), self.run_of(port, block));
        if run.is_some_and(|run| machine.recall(arg, run)) {
            return;
        }
        let Some(register) = machine.arg_register(arg) else { return };
        machine.set_arg(arg, register);
        run.inspect(|&run| machine.remember(arg, run));
        // SAFETY: passed on to the caller.
        if unsafe { self.gather_planes(port, block, register) } {
            return;
        }
        if port.is_position {
            return self.for_each_run(port.stream, block, |lane, position, len| {
                // SAFETY: the run lies within the register.
                let lanes = unsafe {
                    std::slice::from_raw_parts_mut(register.cast::<u64>().add(lane), len)
                };
                count_from(position as u64, stride as u64, lanes);
            });
        }
        // SAFETY: passed on to the caller.
        if port.scale == 1 && unsafe { self.load_across(port, block, [register; 2]) } {
            return;
        }
        let step = stride * port.scale;
        with_type!(port.ty, T in words =>
        // SAFETY: each run lies within the register, and its positions within the buffer.
        unsafe {
            let (register, start) = (register.cast::<T>(), self.address(port, 0).cast::<T>());
            if !self.is_one_run(port.stream, block) && (self.is_tall() || self.as_tile(block).is_some()) {
                for (lane, tile) in self.tiles(block) {
                    let corner = start.offset(self.position(port.stream, tile.start) * port.scale);
                    copy_tile(corner, [self.row_stride(port.stream) * port.scale, step], register.add(lane), [tile.rows, tile.columns]);
                }
            } else {
                let mut last = (0, 0, 0);
                self.for_each_run(port.stream, block, |lane, position, len| {
                    if (position, len) == (last.1, last.2) && len > 8 {
                        return register.add(lane).copy_from_nonoverlapping(register.add(last.0), len);
                    }
                    copy_run(start.offset(position * port.scale), step, register.add(lane), 1, len);
                    last = (lane, position, len);
                });
            }
        })
    }

    /// Whether each plane of the two innermost axes has enough runs to pay for finding its corner.
    fn is_tall(&self) -> bool {
        self.launch.geometry.dims()[self.axes.end - 2] >= 8
    }

    /// Whether a stream's memory runs down the columns of a block.
    fn is_across(&self, stream: usize, block: Block) -> bool {
        block.rows > 1 && self.row_stride(stream) == 1 && self.stride(stream).abs() > 1
    }

    /// Fills a register for each of an element's one or two fields, if the stream lies across the
    /// block and vectors can turn it.
    ///
    /// # Safety
    /// As for [`Self::load`]. The port must be the first field.
    pub unsafe fn load_across(&self, port: &Port, block: Block, registers: [*mut u8; 2]) -> bool {
        let (stream, fields) = (port.stream, port.scale as usize);
        if !self.is_across(stream, block) {
            return false;
        }
        let tile = Tile {
            corner: self.address(port, self.position(stream, block.start)),
            step: self.stride(stream) * port.scale,
            rows: block.rows * fields,
            columns: block.columns,
        };
        // SAFETY: passed on to the caller.
        unsafe { transpose(port.ty.size(), tile, registers, fields) }
    }

    /// Fetches the block that lies some steps along another axis, where it is contiguous.
    pub fn prefetch(&self, ports: &[Port], block: Block, axis: usize, steps: usize) {
        for port in ports {
            let (size, stride) = (port.ty.size(), self.launch.geometry.stride(port.stream, axis));
            if let Some(lanes) = self.in_place(port, block) {
                prefetch(
                    lanes.wrapping_offset(stride * (steps * size) as isize),
                    block.len() * size,
                );
            }
        }
    }

    /// Gives a machine a block of each of its arguments.
    ///
    /// # Safety
    /// As for [`Self::load`].
    pub unsafe fn load_all(&self, machine: &mut Machine<'_>, ports: &[Port], block: Block) {
        // SAFETY: passed on to the caller.
        unsafe { self.load_some(machine, ports, 0..ports.len(), block) }
    }

    /// The same for all the fields of some streams.
    ///
    /// # Safety
    /// As for [`Self::load`].
    #[inline]
    pub unsafe fn load_some(
        &self,
        machine: &mut Machine<'_>,
        ports: &[Port],
        mut args: impl Iterator<Item = usize>,
        block: Block,
    ) {
        while let Some(arg) = args.next() {
            let port = &ports[arg];
            // SAFETY: passed on to the caller.
            unsafe {
                if port.has_pairs && self.gather_pairs(machine, arg, port, block) {
                    args.next();
                } else if machine.routine.args[arg].is_some() {
                    self.load(machine, arg, port, block);
                }
            }
        }
    }

    /// The same for one run at each of so many steps along the launch's last axis, which follow one another in the lanes.
    ///
    /// # Safety
    /// As for [`Self::load`], for all those lanes. No port may be a position or have maps.
    pub unsafe fn load_steps(
        &self,
        machine: &mut Machine<'_>,
        ports: &[Port],
        block: Block,
        count: usize,
    ) {
        let (geometry, n) = (self.launch.geometry, block.len());
        for (arg, port) in ports.iter().enumerate() {
            let (position, stride) =
                (self.position(port.stream, block.start), self.stride(port.stream));
            let steps = [geometry.stride(port.stream, geometry.rank() - 1), stride]
                .map(|it| it * port.scale);
            let (corner, repeated) = (
                self.address(port, position),
                Some(Gathered { position, stride, len: count * n }).filter(|_| steps[0] == 0),
            );
            if steps == [n as isize, 1] {
                machine.set_arg(arg, corner);
            } else if !repeated.is_some_and(|run| machine.recall(arg, run))
                && let Some(register) = machine.arg_register(arg)
            {
                machine.set_arg(arg, register);
                repeated.inspect(|&run| machine.remember(arg, run));
                // SAFETY: passed on to the caller.
                with_type!(port.ty, T in words => unsafe { copy_tile::<T>(corner.cast(), steps, register.cast(), [count, n]) })
            }
        }
    }

    /// The same for an argument and the next, if both are used and vectors can read them.
    unsafe fn gather_pairs(
        &self,
        machine: &mut Machine<'_>,
        arg: usize,
        port: &Port,
        block: Block,
    ) -> bool {
        if machine.routine.args[arg..arg + 2].contains(&None) {
            return false;
        }
        let run = self.run_of(port, block);
        if run.is_some_and(|run| machine.recall(arg, run) && machine.recall(arg + 1, run)) {
            return true;
        }
        let registers = [arg, arg + 1].map(|arg| machine.arg_register(arg).expect("it is used"));
        // SAFETY: passed on to the caller.
        let is_loaded = unsafe { self.load_pairs(port, block, registers) };
        for (arg, register) in (arg..).zip(registers).filter(|_| is_loaded) {
            machine.set_arg(arg, register);
            run.inspect(|&run| machine.remember(arg, run));
        }
        is_loaded
    }

    /// Writes a block of each of a machine's results.
    ///
    /// # Safety
    /// As for [`Self::store`].
    #[inline]
    pub unsafe fn store_all(
        &self,
        ports: &[Port],
        block: Block,
        machine: &Machine<'_>,
        bypass: Option<&Bypass>,
    ) {
        let mut result = 0;
        while let Some(port) = ports.get(result) {
            let lanes = machine.result(result);
            // SAFETY: passed on to the caller.
            unsafe {
                if port.has_pairs
                    && self.store_pairs(port, block, [lanes, machine.result(result + 1)], bypass)
                {
                    result += 1;
                } else if !machine.has_spread_result(result) {
                    self.store(port, block, lanes, bypass);
                }
            }
            result += 1;
        }
    }

    /// Writes a block of a field, unless `lanes` is that very memory.
    ///
    /// # Safety
    /// As for [`Self::load`]. `lanes` must hold the block, and nobody else may be using it.
    pub unsafe fn store(
        &self,
        port: &Port,
        block: Block,
        lanes: *const u8,
        bypass: Option<&Bypass>,
    ) {
        if self.in_place(port, block).is_some_and(|place| place.cast_const() == lanes) {
            return;
        }
        let step = self.tracks[port.stream].movement.stride * port.scale;
        // SAFETY: each run lies within the lanes, and its positions within the buffer.
        with_type!(port.ty, T in words => unsafe {
            let (lanes, start) = (lanes.cast::<T>(), self.address(port, 0).cast::<T>());
            if step == 1 && NARROW.contains(&self.inner_len()) && !self.is_one_run(port.stream, block) && self.is_tall() {
                let down = self.row_stride(port.stream);
                for (lane, Block { start: first, rows, columns }) in self.tiles(block) {
                    let corner = start.offset(self.position(port.stream, first));
                    let ends = |row: usize| (lanes.add(lane + row * columns), corner.offset(row as isize * down));
                    match columns {
                        1 => (0..rows).map(ends).for_each(|(from, to)| to.write(*from)),
                        _ => copy_narrow(ends, 1, [rows, columns]),
                    }
                }
                return;
            }
            self.for_each_run(port.stream, block, |lane, position, len| {
                let (from, to) = (lanes.add(lane), start.offset(position * port.scale));
                match bypass {
                    Some(bypass) if step == 1 => bypass.copy(from.cast(), to.cast(), len * size_of::<T>()),
                    _ => copy_run(from, 1, to, step, len),
                }
            });
        })
    }
}

fn count_from(first: u64, step: u64, lanes: &mut [u64]) {
    vectorised!(lanes => {
        let mut next = first;
        for lane in lanes {
            *lane = next;
            next = next.wrapping_add(step);
        }
    });
}
