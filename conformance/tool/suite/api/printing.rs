//! Arrays print as `ndarray` prints them, and fetch only what they show.

use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements};
use proptest::collection::vec;
use proptest::prelude::*;

use super::generate::{for_all, placements, shapes};
use super::{assert_mentions, counting, vector};

/// `Debug` text, without the description of the layout that follows the shape.
fn up_to_strides(text: &str) -> &str {
    text.split(", strides=").next().unwrap()
}

macro_rules! assert_prints_alike {
    ($array:expr, $host:expr, $($format:literal),*) => {$(
        assert_eq!(up_to_strides(&format!($format, $array)), up_to_strides(&format!($format, $host)));
    )*};
}

#[apply(check)]
fn any_view_prints_as_in_ndarray() {
    // Either side of the lengths, and of the size, from which ndarray abridges.
    let lengths = proptest::sample::select(vec![1, 6, 7, 11, 12, 13]);
    let edges = prop_oneof![vec(lengths, 2..=3), vec(499..=500usize, 1), Just(vec![7, 2, 3, 12])];
    for_all((600, 20), (prop_oneof![shapes(), edges], placements()), |(shape, placement)| {
        let (array, host) = placement.twins(&device(), &shape, -20);
        assert_prints_alike!(
            array, host, "{}", "{:#}", "{:?}", "{:#?}", "{:+06}", "{:<4}", "{:x}", "{:b}"
        );
    });
}

#[apply(check)]
fn format_flags_reach_each_element() {
    let floats = vector(&[1.0f32, -0.0, 1e-7, 12345.678, f32::NAN, f32::INFINITY]);
    let host = floats.to_ndarray().unwrap();
    assert_prints_alike!(floats, host, "{}", "{:?}", "{:.2}", "{:*^12.3?}", "{:e}", "{:+.1E}");
    let complex = vector(&[Complex32::new(1.5, -2.0)]);
    assert_prints_alike!(complex, complex.to_ndarray().unwrap(), "{}", "{:.3}", "{:#?}");
    let flags = vector(&[true, false]);
    assert_prints_alike!(flags, flags.to_ndarray().unwrap(), "{}", "{:>6}");
}

#[apply(check)]
fn debug_names_the_layout_and_the_device() {
    let (mut array, device) = (counting(&[2, 3]), device().to_string());
    assert_mentions(&format!("{:?}", array.t()), &["shape=[3, 2], strides=[1, 3]", &device]);
    assert_mentions(&format!("{:?}", &array + 1), &["Expr<i32>", "[2, 3]", &device]);
    assert_mentions(&format!("{:?}", &array + array.t()), &["[2, 3] and [3, 2]"]);
    let row = array.slice_mut(s![1, ..]).unwrap();
    assert_eq!(format!("{row}"), "[3, 4, 5]");
    assert_mentions(&format!("{row:?}"), &["[3, 4, 5], shape=[3]"]);
}

#[apply(check)]
fn printing_a_large_array_moves_only_the_elements_shown() {
    let device = isolated(&device());
    let side = max_elements().isqrt();
    let host = counting(&[side * side]).to_ndarray().unwrap();
    let flat = Array::from_ndarray(&device, &host).unwrap();
    let square = host.to_shape(&[side, side][..]).unwrap();
    let vast = [1 << 20, 1 << 20, side * side];
    let cases = [
        (flat.clone(), host.view()),
        (flat.reshape([side, side]).unwrap().t(), square.t()),
        (flat.broadcast_to(vast).unwrap(), host.broadcast(&vast[..]).unwrap()),
    ];
    for (array, host) in cases {
        let (want, before) = (host.to_string(), device.stats());
        device.set_profiling(true);
        assert_eq!(array.to_string(), want);
        // To read less than the whole array, a kernel must gather the elements, and the profile
        // shows that kernel.
        let moved: u64 = device.take_profile().kernels.iter().map(|kernel| kernel.bytes).sum();
        let shown = want.split(',').filter(|item| !item.contains("...")).count() as u64;
        assert!((4 * shown..=8 * shown).contains(&moved), "{moved} bytes for {shown} elements");
        assert_eq!(device.stats().launches, before.launches + 1);
    }
}

#[apply(check)]
fn an_expression_is_printed_and_read_as_its_result() -> clarray::Result<()> {
    let (a, mut host) = (counting(&[2, 2]), [0; 4]);
    let turned = a.t() + 1;
    assert_eq!(format!("{turned:2}"), "[[ 1,  3],\n [ 2,  4]]");
    turned.copy_to_slice(&mut host)?;
    assert_eq!((turned.to_vec()?, turned.to_ndarray()?[[0, 1]]), (host.to_vec(), 3));
    assert_eq!((a.max()? + 1).item()?, 4);
    assert_mentions(&turned.item().unwrap_err().to_string(), &["[2, 2] has 4 elements"]);
    assert_mentions(&(a + counting(&[3])).to_string(), &["[2, 2]", "[3]"]);
    Ok(())
}
