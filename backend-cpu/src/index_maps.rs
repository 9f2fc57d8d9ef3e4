//! Reads a stream that index maps move, one piece at a time over which they are all linear.

use clarray_core::dtype::Literal;
use clarray_core::ir::Rule;

use crate::blocks::{Block, divide};
use crate::copies::copy_tile;
use crate::machine::Machine;
use crate::ops::{splat, with_type};
use crate::streams::{Port, Walker};

/// Some lanes whose elements lie evenly in memory, or are all one given value.
struct Piece {
    len: usize,
    position: isize,
    step: isize,
    fill: Option<Literal>,
}

impl Walker<'_> {
    /// The longest piece of at most `len` lanes from an index on. They are in one run of the innermost axis.
    fn piece(&self, port: &Port, index: usize, len: usize) -> Piece {
        let mut piece = Piece {
            len,
            position: self.position(port.stream, index),
            step: self.stride(port.stream),
            fill: None,
        };
        for map in &port.maps {
            let numbers = &self.launch.uniforms[map.uniforms..];
            let [len, stride] = [0, 1].map(|at| numbers[at].bits() as isize);
            let (at, pace) = (self.position(map.coordinate, index), self.stride(map.coordinate));
            let linear = map.rule.piece(at, len);
            piece.position += (linear.source - at) * stride;
            piece.step += (linear.slope - 1) * pace * stride;
            let room = if pace > 0 { linear.range.end - 1 - at } else { at - linear.range.start };
            let steps = if pace.abs() == 1 { Some(room) } else { room.checked_div(pace.abs()) };
            piece.len = steps.map_or(piece.len, |steps| piece.len.min(steps as usize + 1));
            if map.rule == Rule::Constant && linear.source != at {
                piece.fill = Some(numbers[2 + port.field]);
            }
        }
        piece
    }

    /// How many of `most` runs of a block are such a piece, moved on evenly, and how far each moves it.
    fn rows_like(&self, port: &Port, index: usize, len: usize, most: usize) -> (usize, isize) {
        let (mut rows, mut step) = (most, self.row_stride(port.stream));
        for map in &port.maps {
            let numbers = &self.launch.uniforms[map.uniforms..];
            let (at, pace) =
                (self.position(map.coordinate, index), self.row_stride(map.coordinate));
            let last = at + (len as isize - 1) * self.stride(map.coordinate);
            let linear = map.rule.piece(at, numbers[0].bits() as isize);
            step += (linear.slope - 1) * pace * numbers[1].bits() as isize;
            let room = if pace > 0 {
                linear.range.end - 1 - at.max(last)
            } else {
                at.min(last) - linear.range.start
            };
            rows = room.checked_div(pace.abs()).map_or(rows, |steps| rows.min(steps as usize + 1));
        }
        (rows, step)
    }

    /// [`Self::load`] for such a stream. Away from the boundary it copies nothing.
    pub unsafe fn follow_maps(
        &self,
        machine: &mut Machine<'_>,
        arg: usize,
        port: &Port,
        block: Block,
    ) {
        let Some(register) = machine.arg_register(arg) else { return };
        machine.set_arg(arg, register);
        for (first, tile) in self.tiles(block) {
            let mut lane = 0;
            while lane < tile.len() {
                let (row, column) = divide(lane, tile.columns);
                let index = tile.start + row * self.inner_len() + column;
                let Piece { len, position, step, fill } =
                    self.piece(port, index, tile.columns - column);
                let (rows, down) = match len == tile.columns && tile.rows > 1 {
                    true => self.rows_like(port, index, len, tile.rows - row),
                    false => (1, len as isize),
                };
                let (from, to) = (
                    self.address(port, position),
                    register.wrapping_add((first + lane) * port.ty.size()),
                );
                let steps = [down, step].map(|it| it * port.scale);
                // SAFETY: the pieces lie within the register, and a rule leads only to elements of the array.
                unsafe {
                    match fill {
                        Some(value) => splat(value, to, rows * len),
                        None if rows * len == block.len() && steps == [len as isize, 1] => {
                            machine.set_arg(arg, from)
                        }
                        None => {
                            with_type!(port.ty, T in words => copy_tile::<T>(from.cast(), steps, to.cast(), [rows, len]))
                        }
                    }
                }
                lane += rows * len;
            }
        }
    }
}
