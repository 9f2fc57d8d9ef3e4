//! Moves both parts of neighbouring complex numbers at once, between memory and two runs of lanes.

use crate::blocks::Block;
use crate::bypass::Bypass;
use crate::machine::Machine;
use crate::memory::LINE;
use crate::ops::with_type;
use crate::simd::{prefetch, vectorised};
use crate::streams::{Port, Walker};

/// The pairs that are moved as one group of vectors.
const GROUP: usize = 8;
/// How many short runs ahead memory is asked for, since the processor does not foresee those.
const AHEAD: usize = 6;

fn are_parts(ports: &[Port]) -> bool {
    matches!(ports, [re, im] if re.ty.is_float() && (im.ty, im.offset, im.scale) == (re.ty, 1, 2) && re.maps.is_empty())
}

impl Walker<'_> {
    /// Whether some ports are the parts of complex numbers that lie side by side.
    fn has_pairs(&self, ports: &[Port]) -> bool {
        are_parts(ports) && self.stride(ports[0].stream) == 1
    }

    /// [`Self::load_all`], which is faster for complex numbers.
    pub unsafe fn load_streams(&self, machine: &mut Machine<'_>, ports: &[Port], block: Block) {
        let mut first = 0;
        for own in ports.chunk_by(|a, b| a.stream == b.stream) {
            let registers = (self.has_pairs(own)
                || are_parts(own) && self.is_across(own[0].stream, block))
            .then(|| machine.arg_register(first).zip(machine.arg_register(first + 1)));
            // SAFETY: passed on to the caller. Each run lies within the registers and the buffer.
            unsafe {
                if let Some((re, im)) = registers.flatten() {
                    machine.set_arg(first, re);
                    machine.set_arg(first + 1, im);
                    if self.load_across(&own[0], block, [re, im]) {
                        first += 2;
                        continue;
                    }
                    let (port, down) =
                        (&own[0], (block.rows > 1).then(|| self.row_stride(own[0].stream)));
                    with_type!(port.ty, T in floats => self.for_each_run(port.stream, block, |lane, position, len| {
                        down.inspect(|down| prefetch(self.address(port, position + AHEAD as isize * down), 2 * size_of::<T>() * block.columns));
                        separate::<T>(self.address(port, position).cast(), [re, im].map(|it| it.cast::<T>().add(lane)), len);
                    }));
                } else {
                    own.iter()
                        .zip(first..)
                        .for_each(|(port, arg)| self.load(machine, arg, port, block));
                }
            }
            first += own.len();
        }
    }

    /// Writes a block of each field of one output, from a machine's results.
    ///
    /// # Safety
    /// As for [`Self::store`].
    pub unsafe fn store_all(
        &self,
        ports: &[Port],
        block: Block,
        machine: &Machine<'_>,
        bypass: Option<&Bypass>,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            if !self.has_pairs(ports) {
                return ports
                    .iter()
                    .enumerate()
                    .for_each(|(at, port)| self.store(port, block, machine.result(at), bypass));
            }
            with_type!(ports[0].ty, T in floats => self.for_each_run(ports[0].stream, block, |lane, position, len| {
                let parts = [0, 1].map(|part| machine.result(part).cast::<T>().add(lane).cast_const());
                interleave(parts, self.address(&ports[0], position).cast(), len, bypass)
            }))
        }
    }
}

/// Writes the members of `len` pairs to two runs.
pub unsafe fn separate<T: Copy>(from: *const [T; 2], [first, second]: [*mut T; 2], len: usize) {
    // SAFETY: the caller vouches for the three runs.
    vectorised!(unsafe {
        for at in (0..len / GROUP).map(|group| group * GROUP) {
            let pairs = *from.add(at).cast::<[[T; 2]; GROUP]>();
            *first.add(at).cast::<[T; GROUP]>() = std::array::from_fn(|at| pairs[at][0]);
            *second.add(at).cast::<[T; GROUP]>() = std::array::from_fn(|at| pairs[at][1]);
        }
        for at in len / GROUP * GROUP..len {
            [*first.add(at), *second.add(at)] = *from.add(at);
        }
    })
}

/// The opposite.
pub unsafe fn interleave<T: Copy>(
    parts: [*const T; 2],
    to: *mut [T; 2],
    len: usize,
    bypass: Option<&Bypass>,
) {
    // Only whole cache lines can go around the caches.
    let head = (to.cast::<u8>().align_offset(LINE) / size_of::<[T; 2]>()).min(len);
    let tail = head + (len - head) / GROUP * GROUP;
    let bypass = bypass.filter(|_| to.wrapping_add(head).addr().is_multiple_of(LINE));
    // SAFETY: the caller vouches for the three runs.
    vectorised!(unsafe {
        for at in (0..head).chain(tail..len) {
            to.add(at).write([*parts[0].add(at), *parts[1].add(at)]);
        }
        for at in (head..tail).step_by(GROUP) {
            let [first, second] =
                [*parts[0].add(at).cast::<[T; GROUP]>(), *parts[1].add(at).cast::<[T; GROUP]>()];
            let pairs: [[T; 2]; GROUP] = std::array::from_fn(|at| [first[at], second[at]]);
            match bypass {
                Some(bypass) => bypass.write_lines(
                    pairs.as_ptr().cast(),
                    to.add(at).cast(),
                    size_of_val(&pairs),
                ),
                None => to.add(at).cast::<[[T; 2]; GROUP]>().write(pairs),
            }
        }
    })
}
