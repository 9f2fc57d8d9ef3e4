//! The lines that a task is transforming.
//!
//! Either one line lies in the planes and a vector has neighbouring points, or several lines are
//! interleaved and it has one point of each. Vectors are always whole. What they write past the end of
//! a run is written again later, or lies in a plane's margin.

use clarray_core::fourier::{Complex, LARGEST_RADIX};

use crate::vectors::{Vector, WIDEST};

/// The floats before and after a plane that may be read and written.
pub const MARGIN: usize = 2 * WIDEST * LARGEST_RADIX;

/// The real parts of some points, and `gap` floats later the imaginary ones.
#[derive(Clone, Copy)]
pub struct Planes<T> {
    pub start: *mut T,
    pub gap: usize,
}

impl<T: Copy> Planes<T> {
    #[inline(always)]
    pub fn at(self, part: usize, position: usize) -> *mut T {
        self.start.wrapping_add(part * self.gap).wrapping_add(position)
    }

    #[inline(always)]
    pub fn from(self, position: usize) -> Self {
        Planes { start: self.at(0, position), ..self }
    }

    #[inline(always)]
    pub unsafe fn load<V: Vector<Part = T>>(self, position: usize) -> Complex<V> {
        let [re, im] = [self.at(0, position).cast::<V>(), self.at(1, position).cast()];
        // SAFETY: passed on to the caller.
        unsafe { Complex { re: re.read_unaligned(), im: im.read_unaligned() } }
    }

    #[inline(always)]
    pub unsafe fn splat<V: Vector<Part = T>>(self, position: usize) -> Complex<V> {
        // SAFETY: passed on to the caller.
        unsafe {
            Complex { re: V::splat(*self.at(0, position)), im: V::splat(*self.at(1, position)) }
        }
    }

    #[inline(always)]
    pub unsafe fn store<V: Vector<Part = T>>(self, position: usize, value: Complex<V>) {
        // SAFETY: passed on to the caller.
        unsafe {
            self.at(0, position).cast::<V>().write_unaligned(value.re);
            self.at(1, position).cast::<V>().write_unaligned(value.im);
        }
    }
}

/// The lines of a task. Each loop reads the first planes and writes the second, which then change places.
/// All rely on planes that are initialised, with room for margins and for `LARGEST_RADIX` more points of each line.
#[derive(Clone, Copy)]
pub struct Lines<T> {
    pub planes: [Planes<T>; 2],
    pub twiddles: Planes<T>,
    pub points: usize,
    /// 1, or a power of two that is some whole vectors.
    pub abreast: usize,
    /// The memory that is read next. The first two stages each ask for half a tile of it, a little with each butterfly.
    pub ahead: Option<*const T>,
}

impl<T: Copy> Lines<T> {
    #[inline(always)]
    pub fn turn(&mut self) {
        self.planes = [self.planes[1], self.planes[0]];
    }
}
