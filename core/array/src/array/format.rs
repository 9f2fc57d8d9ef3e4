//! Printing an array as `ndarray` does, having fetched only the elements that it shows.

use std::cell::RefCell;
use std::fmt::{self, Debug, Display, Formatter};

use clarray_core::error::Result;
use ndarray::{IxDyn, aview0};

use crate::element::Element;
use crate::types::{Array, ArrayViewMut, Expr};

type Print<T> = fn(&T, &mut Formatter<'_>) -> fmt::Result;

/// Stands for every element while `ndarray` lays out the text, and prints the next shown one.
struct Next<T>(RefCell<std::vec::IntoIter<T>>, Print<T>);

impl<T> Display for Next<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.borrow_mut().next().map_or(Err(fmt::Error), |element| self.1(&element, f))
    }
}

impl<T: Element> Array<T> {
    /// The elements that `ndarray` prints: of an array of 500 or more, only the ends of an axis
    /// longer than 11, or than 6 if it is not one of the last two.
    fn shown(&self, all: bool) -> Result<Vec<T>> {
        let frame = self.frame();
        let mut layout = frame.layout().clone();
        for (from_last, axis) in (0..self.ndim()).rev().enumerate() {
            let (len, limit) = (self.shape()[axis], if from_last < 2 { 11 } else { 6 });
            if !all && self.len() >= 500 && len > limit {
                let edge = limit / 2;
                layout = layout.narrow(axis, 0..edge).with_axis(axis, 2);
                layout.strides[axis] = (len - edge) as isize * frame.layout().strides[axis];
            }
        }
        Array::new(frame.view(layout)).to_vec()
    }

    fn print(&self, f: &mut Formatter<'_>, print: Print<T>) -> fmt::Result {
        match self.shown(f.alternate()) {
            Ok(elements) => {
                let next = Next(RefCell::new(elements.into_iter()), print);
                let one = aview0(&next);
                Display::fmt(&one.broadcast(IxDyn(self.shape())).ok_or(fmt::Error)?, f)
            }
            Err(error) => write!(f, "<{error}>"),
        }
    }
}

macro_rules! formats {
    ($($format:ident)*) => {$(
        /// Waits for the array and prints it. A large one is abridged, unless the format has `#`.
        impl<T: Element + fmt::$format> fmt::$format for Array<T> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                self.print(f, fmt::$format::fmt)
            }
        }

        impl<T: Element + fmt::$format> fmt::$format for ArrayViewMut<'_, T> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                fmt::$format::fmt(&**self, f)
            }
        }

        /// Evaluates the expression, and prints the array or the error.
        impl<T: Element + fmt::$format> fmt::$format for Expr<T> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                match self.eval() {
                    Ok(array) => fmt::$format::fmt(&array, f),
                    Err(error) => write!(f, "<{error}>"),
                }
            }
        }
    )*};
}

formats!(Display LowerExp UpperExp LowerHex UpperHex Binary);

/// As `Display`, followed by the shape, the strides and the device.
impl<T: Element + Debug> Debug for Array<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.print(f, Debug::fmt)?;
        let (shape, strides, device) = (self.shape(), self.strides(), self.device());
        write!(f, ", shape={shape:?}, strides={strides:?}, device={device}")
    }
}
