//! The transforms as methods of arrays and expressions.

use clarray_core::engine::rearrange::pending;
use clarray_core::engine::transform::rolled;
use clarray_core::engine::{Graph, Kind};
use clarray_core::error::Result;
use clarray_core::shape::check_axes;

use super::axes::{Call, Family};
use super::options::Options;
use crate::axes::IntoAxes;
use crate::element::Element;
use crate::number::{Float, Inexact, Number};
use crate::types::Array;

/// The complex type that has the precision of `T`.
type ComplexOf<T> = <<T as Number>::Real as Float>::Complex;

/// Defines each transform, and its form that takes [`Options`].
macro_rules! transforms {
    ($bound:ident: $($(#[$doc:meta])* $name:ident $with:ident($($extra:ident: $type:ty)?) -> $result:ty = $family:expr, $is_inverse:literal;)*) => {
        on_both!(
            impl<T: $bound> Both<T> {$(
                $(#[$doc])*
                #[track_caller]
                pub fn $name(&self, axes: impl IntoAxes $(, $extra: $type)?) -> Result<Array<$result>>
                where
                    T::Real: Float,
                {
                    self.$with(axes, $($extra,)? Options::new())
                }

                #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") with [`Options`].")]
                #[track_caller]
                pub fn $with(&self, axes: impl IntoAxes, $($extra: $type,)? options: impl Into<Options>) -> Result<Array<$result>>
                where
                    T::Real: Float,
                {
                    let call = Call { name: stringify!($name), family: $family, is_inverse: $is_inverse };
                    call.run(&self.graph, &axes.axes(), &options.into(), <$result>::DTYPE).map(Array::new)
                }
            )*}
        );
    };
}

transforms! { Inexact:
    /// The Fourier transform along one axis or several, with NumPy's sign and no scaling. The other axes are a batch.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let x = Array::from_slice(&device, &[0.0f32, 1.0, 0.0, 0.0])?;
    /// assert_eq!(x.fft(0)?.im().to_vec()?, [0.0, -1.0, 0.0, 1.0]);
    /// assert_eq!(x.fft(0)?.ifft(0)?.re().to_vec()?, x.to_vec()?);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "fft2", alias = "fftn")]
    fft fft_with() -> ComplexOf<T> = Family::Complex, false;

    /// The inverse of [`fft`](Self::fft).
    #[doc(alias = "ifft2", alias = "ifftn")]
    ifft ifft_with() -> ComplexOf<T> = Family::Complex, true;

    /// The inverse of [`rfft`](Self::rfft). The axis that is named last gets `n` reals, and must have `n / 2 + 1` elements.
    #[doc(alias = "irfft2", alias = "irfftn")]
    irfft irfft_with(n: usize) -> T::Real = Family::ToReals(n), true;

    /// The `n` reals that are the transform of a Hermitian signal, of which this is the first `n / 2 + 1` elements.
    #[doc(alias = "hfftn")]
    hfft hfft_with(n: usize) -> T::Real = Family::ToReals(n), false;
}

transforms! { Float:
    /// The Fourier transform of reals. Of the `n` elements along the axis that is named last it has the first
    /// `n / 2 + 1`, since the others are their conjugates.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let image = Array::<f32>::ones(&device, [2, 8])?;
    /// let spectrum = image.rfft([0, 1])?;
    /// assert_eq!(spectrum.shape(), [2, 5]);
    /// assert_eq!(spectrum.irfft([0, 1], 8)?.to_vec()?, [1.0; 16]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "rfft2", alias = "rfftn")]
    rfft rfft_with() -> T::Complex = Family::FromReals, false;

    /// The inverse of [`hfft`](Self::hfft).
    #[doc(alias = "ihfftn")]
    ihfft ihfft_with() -> T::Complex = Family::FromReals, true;

    /// The cosine transform of type 1, 2, 3 or 4, as SciPy defines it. The usual one is 2.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let x = Array::from_slice(&device, &[1.0f32, 2.0, 4.0])?;
    /// assert_eq!(x.dct(0, 1)?.to_vec()?, [9.0, -3.0, 1.0]);
    /// assert!((x.dst(0, 2)?.idst(0, 2)? - &x).norm_max()?.item()? < 1e-5);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "dctn")]
    dct dct_with(kind: u8) -> T = Family::Cosine(kind), false;

    /// The inverse of the [`dct`](Self::dct) of a type.
    #[doc(alias = "idctn")]
    idct idct_with(kind: u8) -> T = Family::Cosine(kind), true;

    /// The sine transform of type 1, 2, 3 or 4, as SciPy defines it.
    #[doc(alias = "dstn")]
    dst dst_with(kind: u8) -> T = Family::Sine(kind), false;

    /// The inverse of the [`dst`](Self::dst) of a type.
    #[doc(alias = "idstn")]
    idst idst_with(kind: u8) -> T = Family::Sine(kind), true;
}

#[track_caller]
fn shifted<T: Element>(
    name: &'static str,
    graph: &Graph,
    axes: &[usize],
    is_inverse: bool,
) -> Result<Array<T>> {
    graph.check()?;
    let axes = check_axes(name, axes, graph.shape())?;
    let array = |graph: Graph| {
        Ok(Array::<T>::new(if let Kind::View(_) = graph.kind {
            graph
        } else {
            pending(&graph, graph.shape())?
        }))
    };
    let roll = |graph: Graph, &axis: &usize| {
        let len = graph.shape()[axis];
        let shift = if is_inverse { len.div_ceil(2) } else { len / 2 };
        match len > 1 && !graph.layout.is_empty() {
            true => rolled(&graph, axis, shift)
                .map_or_else(|| Ok(array(graph)?.roll(axis, shift as isize)?.graph), Ok),
            false => Ok(graph),
        }
    };
    axes.iter().try_fold(graph.clone(), roll).and_then(array)
}

on_both!(
    impl<T: Element> Both<T> {
        /// With the frequency zero moved to the middle of some axes. A pending transform stores its results
        /// in those places. Anything else is [rolled](Array::roll).
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let centred = clarray::fft::fftfreq(&device, 5, 0.2f32).fftshift(0)?;
        /// assert_eq!(centred.to_vec()?, [-2.0, -1.0, 0.0, 1.0, 2.0]);
        /// assert_eq!(centred.ifftshift(0)?.to_vec()?, [0.0, 1.0, 2.0, -2.0, -1.0]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[track_caller]
        pub fn fftshift(&self, axes: impl IntoAxes) -> Result<Array<T>> {
            shifted("fftshift", &self.graph, &axes.axes(), false)
        }

        /// The inverse of [`fftshift`](Self::fftshift).
        #[track_caller]
        pub fn ifftshift(&self, axes: impl IntoAxes) -> Result<Array<T>> {
            shifted("ifftshift", &self.graph, &axes.axes(), true)
        }
    }
);
