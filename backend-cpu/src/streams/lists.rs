//! Reads a stream whose rows a table lists.

use clarray_core::ir::Rule;

use super::{Port, Walker};
use crate::blocks::Block;
use crate::copies::{NARROW, copy_narrow, copy_run};
use crate::machine::Machine;
use crate::memory::{LINE, address};
use crate::ops::with_type;
use crate::simd::prefetch;

/// The most bytes of a row that are fetched before it is needed, and how many bytes of rows earlier.
const FETCHED: usize = 512;
const AHEAD: usize = 2048;

impl Walker<'_> {
    /// [`Self::load`] for a stream whose only map is [`Rule::Listed`]. One row is read where it lies.
    pub(super) unsafe fn follow_list(
        &self,
        machine: &mut Machine<'_>,
        arg: usize,
        port: &Port,
        block: Block,
    ) {
        let map = port.maps[0];
        let Rule::Listed { table, is_wide } = map.rule else { unreachable!("it is listed") };
        let Some(register) = machine.arg_register(arg) else { return };
        machine.set_arg(arg, register);
        let (list, count) = self.launch.tables[usize::from(table)];
        let [len, stride] =
            [0, 1].map(|at| self.launch.uniforms[map.uniforms + at].bits() as isize);
        let list = address(list);
        // SAFETY: a coordinate is a position in the table, as is one that is clamped to it.
        let shift = |at: isize| unsafe {
            let index = match is_wide {
                true => list.cast::<i64>().offset(at).read() as isize,
                false => list.cast::<i32>().offset(at).read() as isize,
            };
            (index + (index >> (isize::BITS - 1) & len) - at) * stride * port.scale
        };
        let (step, pace) = (self.stride(port.stream) * port.scale, self.stride(map.coordinate));
        let [down, row_pace] = [(port.stream, port.scale), (map.coordinate, 1)]
            .map(|(stream, scale)| self.row_stride(stream) * scale);
        let fetched = (self.inner_len() * port.ty.size()).clamp(LINE, FETCHED);
        let ahead = (AHEAD >> fetched.ilog2()) as isize;
        for (lane, Block { start, rows, columns }) in self.tiles(block) {
            let (corner, at) =
                (self.position(port.stream, start), self.position(map.coordinate, start));
            // SAFETY: the tile lies within the register, and each index has been checked.
            with_type!(port.ty, T in words => unsafe {
                let (corner, to) = (self.address(port, corner).cast::<T>(), register.cast::<T>().add(lane));
                if pace == 0 && NARROW.contains(&columns) {
                    let start = |row: isize| corner.wrapping_offset(row * down + shift(at + row * row_pace));
                    copy_narrow(|row| (start(row as isize).cast_const(), to.add(row * columns)), step, [rows, columns]);
                    continue;
                }
                for row in 0..rows as isize {
                    let (from, at) = (corner.wrapping_offset(row * down), at + row * row_pace);
                    let to = to.add(row as usize * columns);
                    if pace != 0 {
                        for column in 0..columns as isize {
                            let offset = column * step + shift(at + column * pace);
                            to.offset(column).write(from.wrapping_offset(offset).read());
                        }
                        continue;
                    }
                    let later = (at + ahead * row_pace).clamp(0, count as isize - 1);
                    let next = from.wrapping_offset(ahead * down).wrapping_offset(shift(later));
                    prefetch(next.cast(), fetched);
                    match from.wrapping_offset(shift(at)) {
                        from if columns == block.len() && step == 1 => machine.set_arg(arg, from.cast()),
                        from => copy_run(from, step, to, 1, columns),
                    }
                }
            });
        }
    }
}
