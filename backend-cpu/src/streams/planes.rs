//! A block of many tiny matrices, whose runs are too short to follow one by one.

use super::{Port, Walker};
use crate::blocks::{Block, TINY_PLANE, divide, tiny_plane};
use crate::ops::with_type;

impl Walker<'_> {
    /// Fills a register from the distances within one plane of the two innermost axes, if the block is several whole ones.
    ///
    /// # Safety
    /// As for [`Self::load`]. The register must have room for the block.
    pub(super) unsafe fn gather_planes(
        &self,
        port: &Port,
        block: Block,
        register: *mut u8,
    ) -> bool {
        let (geometry, stream, end) = (self.launch.geometry, port.stream, self.axes.end);
        let Some(len) = tiny_plane(geometry, self.axes.clone()).filter(|_| block.rows == 1) else {
            return false;
        };
        let ((first, before), (count, after)) =
            (divide(block.start, len), divide(block.len(), len));
        if before + after > 0 || self.is_one_run(stream, block) {
            return false;
        }
        let (mut distances, mut at) = ([0; TINY_PLANE], 0);
        for row in 0..geometry.dims()[end - 2] as isize {
            for column in 0..self.inner_len() as isize {
                distances[at] =
                    (row * self.row_stride(stream) + column * self.stride(stream)) * port.scale;
                at += 1;
            }
        }
        let (distances, stack, step) =
            (&distances[..len], geometry.dims()[end - 3], geometry.stride(stream, end - 3));
        let mut done = 0;
        while done < count {
            let (planes, position) = (
                (stack - (first + done) % stack).min(count - done),
                self.position(stream, (first + done) * len),
            );
            // SAFETY: each plane lies within the register, and its positions within the buffer.
            with_type!(port.ty, T in words => unsafe {
                let lanes = std::slice::from_raw_parts_mut(register.cast::<T>().add(done * len), planes * len);
                let origin = self.address(port, 0).cast::<T>();
                for (plane, lanes) in lanes.chunks_exact_mut(len).enumerate() {
                    let corner = position + plane as isize * step;
                    let (start, lanes) = (origin.wrapping_offset(corner * port.scale), lanes.iter_mut().zip(distances));
                    match port.is_position {
                        true => lanes.for_each(|(lane, distance)| *lane = (corner + distance) as T),
                        false => lanes.for_each(|(lane, &distance)| *lane = start.offset(distance).read()),
                    }
                }
            });
            done += planes;
        }
        true
    }
}
