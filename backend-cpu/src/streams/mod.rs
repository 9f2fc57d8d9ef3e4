//! Where the blocks of a launch's streams lie.

mod lists;
mod moves;
mod planes;
mod tiles;

use std::ops::Range;

use clarray_core::backend::Launch;
use clarray_core::dtype::Prim;
use clarray_core::few::Few;
use clarray_core::ir::{IndexMap, KernelIr, Rule, Stream};

use crate::blocks::{Block, Movement, divide};
use crate::memory::address;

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

    pub fn is_listed(&self) -> bool {
        matches!(self.maps[..], [IndexMap { rule: Rule::Listed { .. }, .. }])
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
        self.axes.end.checked_sub(2).map_or(0, |axis| self.launch.geometry.stride(stream, axis))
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
}
