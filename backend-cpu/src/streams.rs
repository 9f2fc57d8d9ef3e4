//! Moves a block of each stream between its buffer and a machine.

use std::ops::Range;

use clarray_core::backend::Launch;
use clarray_core::dtype::Prim;
use clarray_core::few::Few;
use clarray_core::ir::{IndexMap, KernelIr, Stream};

use crate::blocks::{Block, Movement, divide};
use crate::bypass::Bypass;
use crate::copies::{copy_run, copy_tile};
use crate::machine::{Gathered, Machine, Spread};
use crate::memory::address;
use crate::ops::with_type;
use crate::registers::LANES;
use crate::simd::{prefetch, vectorised};
use crate::transpose::{Tile, transpose};

/// One field of one stream: an argument or a result of a routine.
#[derive(Clone)]
pub struct Port {
    pub stream: usize,
    pub is_position: bool,
    /// Whether it is the real part of complex numbers, which have no maps.
    pub has_pairs: bool,
    pub ty: Prim,
    /// The field's place in an element, and an element's size, in units of the field's size.
    pub offset: isize,
    pub scale: isize,
    /// The number of the field, and the index maps of its stream.
    pub field: usize,
    pub maps: Vec<IndexMap>,
}

impl Port {
    /// Whether it is memory with nothing between one element's field and the next's.
    pub fn is_whole_element(&self) -> bool {
        !self.is_position && self.scale == 1 && self.maps.is_empty()
    }
}

/// The fields of a kernel's outputs, or of its other streams.
pub fn ports(kernel: &KernelIr, outputs: bool) -> Vec<Port> {
    let streams = kernel.streams.iter().enumerate().filter(|(_, s)| s.is_output() == outputs);
    let fields = streams.flat_map(|(stream, kind)| {
        kind.dtype().fields().iter().enumerate().map(move |(number, field)| Port {
            stream,
            field: number,
            maps: kernel.maps.iter().filter(|map| map.stream == stream).copied().collect(),
            has_pairs: number == 0
                && kind.dtype().is_complex()
                && kernel.maps.iter().all(|map| map.stream != stream),
            is_position: *kind == Stream::Position,
            ty: field.prim,
            offset: (field.offset / field.prim.size()) as isize,
            scale: (kind.dtype().size() / field.prim.size()) as isize,
        })
    });
    fields.collect()
}

/// Walks the streams of a launch over the axes that the lanes run along.
pub struct Walker<'a> {
    pub launch: &'a Launch<'a>,
    axes: Range<usize>,
    tracks: Few<Track, 8>,
}

#[derive(Clone, Copy)]
struct Track {
    start: *mut u8,
    /// The position of the first lane of the first block.
    base: isize,
    movement: Movement,
}

impl<'a> Walker<'a> {
    #[inline(always)]
    pub fn new(launch: &'a Launch<'a>, axes: Range<usize>) -> Walker<'a> {
        let geometry = launch.geometry;
        let track = |(stream, buffer): (usize, &Option<_>)| Track {
            start: buffer.map_or(std::ptr::null_mut(), address),
            base: geometry.offset(stream),
            movement: Movement::of(geometry, stream, axes.clone()),
        };
        let mut walker = Walker { launch, axes: axes.clone(), tracks: Few::new() };
        walker.tracks.extend(launch.streams.iter().enumerate().map(track));
        walker
    }

    /// Goes back to the start of the axes that the lanes do not run along.
    #[inline]
    pub fn rewind(&mut self) {
        for (stream, track) in self.tracks.iter_mut().enumerate() {
            track.base = self.launch.geometry.offset(stream);
        }
    }

    /// Goes to an index, in C order, of such axes.
    #[inline]
    pub fn seek(&mut self, other: Range<usize>, index: usize) {
        self.rewind();
        self.advance(other, index);
    }

    /// Moves on from there along further such axes.
    pub fn advance(&mut self, other: Range<usize>, mut index: usize) {
        for axis in other.rev() {
            let coordinate;
            (index, coordinate) = divide(index, self.launch.geometry.dims()[axis]);
            self.step(axis, coordinate as isize);
        }
    }

    /// Moves on by some steps along one such axis.
    #[inline]
    pub fn step(&mut self, axis: usize, steps: isize) {
        for (stream, track) in self.tracks.iter_mut().enumerate() {
            track.base += steps * self.launch.geometry.stride(stream, axis);
        }
    }

    /// How far a stream moves to reach an index of some axes.
    pub fn distance(&self, stream: usize, axes: Range<usize>, mut index: usize) -> isize {
        let geometry = self.launch.geometry;
        let mut distance = 0;
        for axis in axes.rev() {
            let (outer, coordinate) = divide(index, geometry.dims()[axis]);
            distance += coordinate as isize * geometry.stride(stream, axis);
            index = outer;
        }
        distance
    }

    /// Whether a stream's position is the index itself, apart from where it starts.
    pub fn counts_up(&self, stream: usize) -> bool {
        self.tracks[stream].movement.is_even && self.tracks[stream].movement.stride == 1
    }

    /// A stream's position at an index of the lanes' axes.
    #[inline(always)]
    pub fn position(&self, stream: usize, index: usize) -> isize {
        let track = self.tracks[stream];
        let moved = if track.movement.is_even {
            index as isize * track.movement.stride
        } else {
            self.distance(stream, self.axes.clone(), index)
        };
        track.base + moved
    }

    #[inline]
    pub fn address(&self, port: &Port, position: isize) -> *mut u8 {
        let bytes = (position * port.scale + port.offset) * port.ty.size() as isize;
        self.tracks[port.stream].start.wrapping_offset(bytes)
    }

    pub fn inner_len(&self) -> usize {
        self.launch.geometry.dims()[self.axes.end - 1]
    }

    /// How far a stream moves from one lane of a run to the next.
    pub fn stride(&self, stream: usize) -> isize {
        self.tracks[stream].movement.stride
    }

    /// How far a stream moves from one run of a block to the next.
    pub fn row_stride(&self, stream: usize) -> isize {
        self.launch.geometry.stride(stream, self.axes.end - 2)
    }

    /// Whether one stride carries a stream over a whole block.
    #[inline(always)]
    pub fn is_one_run(&self, stream: usize, block: Block) -> bool {
        let even = self.tracks[stream].movement.is_even;
        if block.rows > 1 {
            return even && block.columns == self.inner_len();
        }
        even || divide(block.start, self.inner_len()).1 + block.columns <= self.inner_len()
    }

    /// The address of a block of a field, if its lanes lie there side by side.
    #[inline(always)]
    pub fn in_place(&self, port: &Port, block: Block) -> Option<*mut u8> {
        let dense = !port.is_position
            && port.maps.is_empty()
            && port.scale * self.tracks[port.stream].movement.stride == 1;
        (dense && self.is_one_run(port.stream, block)).then_some(())?;
        Some(self.address(port, self.position(port.stream, block.start)))
    }

    /// The same for a block whose rows each lie so, or are each one element.
    #[inline]
    pub fn spread(&self, port: &Port, block: Block) -> Option<(*mut u8, Spread)> {
        let step = port.scale * self.stride(port.stream);
        (!port.is_position && port.maps.is_empty() && matches!(step, 0 | 1)).then_some(())?;
        let size = port.ty.size();
        let rows = if self.is_one_run(port.stream, block) {
            None
        } else {
            Some((
                self.wide_tile(port, block)?.columns,
                self.row_stride(port.stream) * port.scale * size as isize,
            ))
        };
        let start = self.address(port, self.position(port.stream, block.start));
        Some((start, Spread { rows, is_single: step == 0, write: None }))
    }

    /// A block as several whole rows that are long enough for a chain to take one by one.
    #[inline]
    fn wide_tile(&self, port: &Port, block: Block) -> Option<Block> {
        self.as_tile(block).filter(|tile| {
            tile.columns == self.inner_len()
                && tile.columns * port.ty.size() >= Spread::SHORTEST_ROW
        })
    }

    /// The first of those rows, if a stream has the same in each.
    fn repeated_row(&self, port: &Port, block: Block) -> Option<Block> {
        let repeats = port.maps.is_empty()
            && !self.is_one_run(port.stream, block)
            && self.row_stride(port.stream) == 0;
        Some(Block::run(block.start, repeats.then(|| self.wide_tile(port, block))??.columns))
    }

    /// A run of lanes as the end of a row, whole rows, and the start of one, unless those are too short to pay.
    pub fn by_rows(&self, block: Block) -> Option<[Block; 3]> {
        let (inner, end) = (self.inner_len(), block.start + block.len());
        (self.axes.len() > 1 && block.rows == 1 && inner >= LANES / 16).then_some(())?;
        let (first, last) = (block.start.next_multiple_of(inner), end / inner * inner);
        let pieces = [block.start..first, first..last, last..end];
        let [head, whole, tail] = pieces.map(|it| Block::run(it.start, it.len()));
        let whole = self.as_tile(whole).filter(|tile| tile.rows > 1).unwrap_or(whole);
        (first < end && (first, last) != (block.start, end)).then_some([head, whole, tail])
    }

    /// Calls `visit` with the first lane, the position and the length of each run of a block.
    #[inline(always)]
    pub fn for_each_run(
        &self,
        stream: usize,
        block: Block,
        mut visit: impl FnMut(usize, isize, usize),
    ) {
        if self.is_one_run(stream, block) {
            return visit(0, self.position(stream, block.start), block.len());
        }
        let (geometry, inner) = (self.launch.geometry, self.inner_len());
        let outer = self.axes.end - 2;
        let (height, step) = (geometry.dims()[outer], geometry.stride(stream, outer));
        let (mut row, mut column) = divide(block.start, inner);
        // Where each run after the first starts, and how long it can be.
        let (restart, width) = if block.rows > 1 { (column, block.columns) } else { (0, inner) };
        let (mut lane, mut rows_left, mut row_start) = (0, 0, 0);
        while lane < block.len() {
            if rows_left == 0 {
                (rows_left, row_start) =
                    (height - row % height, self.position(stream, row * inner));
            }
            let len = (restart + width - column).min(block.len() - lane);
            visit(lane, row_start + column as isize * self.tracks[stream].movement.stride, len);
            (lane, row, column) = (lane + len, row + 1, restart);
            (rows_left, row_start) = (rows_left - 1, row_start + step);
        }
    }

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
            if !self.is_one_run(port.stream, block) && let Some(block) = self.as_tile(block) {
                let corner = start.offset(self.position(port.stream, block.start) * port.scale);
                copy_tile(corner, [self.row_stride(port.stream) * port.scale, step], register, [block.rows, block.columns]);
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

    /// The same lanes as several runs of one length that are evenly spaced, if they are.
    #[inline]
    fn as_tile(&self, block: Block) -> Option<Block> {
        if block.rows > 1 {
            return Some(block);
        }
        let (columns, height) = (self.inner_len(), self.launch.geometry.dims()[self.axes.end - 2]);
        let ((row, column), (rows, rest)) =
            (divide(block.start, columns), divide(block.len(), columns));
        let is_in_plane = divide(row, height).1 + rows <= height;
        (column == 0 && rest == 0 && is_in_plane).then_some(Block { rows, columns, ..block })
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
        let transpose = match port.ty.size() {
            4 => transpose::<f32>,
            8 => transpose::<f64>,
            _ => return false,
        };
        // SAFETY: passed on to the caller.
        unsafe { transpose(tile, registers, fields) };
        true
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
        let mut arg = 0;
        while let Some(port) = ports.get(arg) {
            // SAFETY: passed on to the caller.
            unsafe {
                if port.has_pairs && self.gather_pairs(machine, arg, port, block) {
                    arg += 1;
                } else if machine.routine.args[arg].is_some() {
                    self.load(machine, arg, port, block);
                }
            }
            arg += 1;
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
