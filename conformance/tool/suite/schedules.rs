//! Each way that a map, a sum or a transfer can be laid out, on both sides of its thresholds.

use clarray::prelude::*;
use clarray_conformance::subject::{device, max_elements};
use ndarray::{Array1, Array2, Array3, Axis};

fn tails<T: Number>(value: impl Fn(usize) -> T) {
    let (device, n) = (device(), max_elements());
    let host = Array1::from_shape_fn(n + 20, &value);
    let x = Array::from_ndarray(&device, &host).unwrap();
    for len in [1, 3, 127, 128, 129, 511, 512, 513, 1024, 1025, n - 1, n] {
        for start in [0, 1, 16] {
            let part = s![start..start + len];
            let want = host.slice(part).mapv(|x| x + x).into_dyn();
            let view = x.slice(part).unwrap();
            assert_eq!(
                (&view + &view).eval().unwrap().to_ndarray().unwrap(),
                want,
                "{len} from {start}"
            );

            // In place, and with nothing written outside the part.
            let (mut y, mut all) = (Array::from_ndarray(&device, &host).unwrap(), host.clone());
            let mut target = y.slice_mut(part).unwrap();
            target += &view;
            all.slice_mut(part).assign(&want);
            assert_eq!(y.to_ndarray().unwrap(), all.into_dyn(), "{len} from {start}, in place");
        }
    }
}

#[apply(check)]
fn vectors_of_every_width_keep_their_tails_and_offsets() {
    tails(|i| (i % 101) as u8);
    tails(|i| i as f32);
    tails(|i| i as i64);
    tails(|i| Complex32::new(i as f32, -(i as f32) - 1.0));
}

fn matrices() -> impl Iterator<Item = (usize, usize)> {
    let sides = [2, 5, 16, 31, 33, 64, 65, 130, 1028];
    let pairs = sides.into_iter().flat_map(move |rows| sides.map(|columns| (rows, columns)));
    pairs.filter(|(rows, columns)| rows * columns <= max_elements())
}

#[apply(check)]
fn tiles_cover_a_transposed_operand_of_any_size() {
    let device = device();
    for (rows, columns) in matrices() {
        let a = Array2::from_shape_fn((rows, columns), |(i, j)| (i * 2000 + j) as i32);
        let b = Array2::from_shape_fn((columns, rows), |(i, j)| (i * 7 + j * 9001) as i32);
        let [x, y] = [&a, &b].map(|host| Array::from_ndarray(&device, host).unwrap());
        let got = (x + y.t()).eval().unwrap().to_ndarray().unwrap();
        assert_eq!(got, (a + b.t()).into_dyn(), "{rows} by {columns}");
    }
}

#[apply(check)]
fn tiles_follow_every_permutation_of_three_axes() {
    let host = Array3::from_shape_fn((17, 3, 37), |(i, j, k)| (i * 1000 + j * 100 + k) as u16);
    let x = Array::from_ndarray(&device(), &host).unwrap();
    for axes in [[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let got = x.permuted_axes(axes).unwrap().to_ndarray().unwrap();
        assert_eq!(got, host.view().permuted_axes(axes).into_dyn(), "{axes:?}");
    }
}

#[apply(check)]
fn a_row_and_a_column_broadcast_onto_a_matrix_of_any_size() {
    let device = device();
    for (rows, columns) in matrices() {
        let shapes = [(rows, columns), (1, columns), (rows, 1)];
        let [a, row, column] =
            shapes.map(|shape| Array2::from_shape_fn(shape, |(i, j)| (i * 31 + j) as f32));
        let [x, y, z] = [&a, &row, &column].map(|host| Array::from_ndarray(&device, host).unwrap());
        let got = (x * y - z).eval().unwrap().to_ndarray().unwrap();
        assert_eq!(got, (a * row - column).into_dyn(), "{rows} by {columns}");
    }
}

#[apply(check)]
fn short_rows_take_what_is_broadcast_along_any_of_three_axes() {
    let device = device();
    for columns in [2, 3, 4, 5, 40] {
        let whole = [3, (max_elements() / (3 * columns)).min(701), columns];
        let host = |axes: usize| {
            let shape = [0, 1, 2].map(|axis| if axes >> axis & 1 == 1 { whole[axis] } else { 1 });
            Array3::from_shape_fn(shape, |(i, j, k)| (i * 5003 + j * 7 + k * axes) as i32)
        };
        let operands = [1, 2, 3, 4, 5, 6, 7].map(host);
        let upload = |host| Array::from_ndarray(&device, host).unwrap();
        let all = upload(&operands[6]).into_expr();
        let got = operands[..6].iter().fold(all, |sum, each| sum * 3 + upload(each));
        let want = operands[..6].iter().fold(operands[6].clone(), |sum, each| sum * 3 + each);
        assert_eq!(got.to_ndarray().unwrap(), want.into_dyn(), "{whole:?}");
    }
}

#[apply(check)]
fn a_large_map_takes_its_short_rows_as_one() -> clarray::Result<()> {
    // The second has no aligned vectors, and neither ends with a whole chunk.
    for (columns, skipped) in [(3, 0), (37, 1)] {
        let shape = [2 * max_elements() / (7 * columns), 7, columns];
        let host = Array3::from_shape_fn(shape, |(i, j, k)| (i * 31 + j * 7 + k * 3) as u8);
        let all = Array::from_ndarray(&device(), &host)?;
        let (a, host) = (all.slice(s![skipped..])?, host.slice(s![skipped.., .., ..]));
        let got = (&a ^ a.flip(2)?) + a.at(s![.., ..1, ..]) * a.at(s![..1, .., ..1]);
        let want = ndarray::Array3::from_shape_fn(host.dim(), |(i, j, k)| {
            (host[[i, j, k]] ^ host[[i, j, columns - 1 - k]])
                .wrapping_add(host[[i, 0, k]].wrapping_mul(host[[0, j, 0]]))
        });
        assert_eq!(got.to_ndarray()?, want.clone().into_dyn(), "{columns} columns");

        let mut wider =
            clarray::concatenate(2, [a.slice(s![.., .., 1..])?, a.clone(), a.roll(1, 1)?])?;
        let rolled = ndarray::concatenate![
            Axis(1),
            host.slice(s![.., 6.., ..]),
            host.slice(s![.., ..6, ..])
        ];
        let mut joined = ndarray::concatenate![Axis(2), host.slice(s![.., .., 1..]), host, rolled];
        assert_eq!(wider.to_ndarray()?, joined.clone().into_dyn(), "{columns} columns, joined");
        wider.assign_at(s![.., .., 1..=columns], got)?;
        joined.slice_mut(s![.., .., 1..=columns]).assign(&want);
        assert_eq!(wider.to_ndarray()?, joined.into_dyn(), "{columns} columns, written");
    }
    Ok(())
}

#[apply(check)]
fn stacks_of_tiny_matrices_may_be_transposed_cut_and_masked() -> clarray::Result<()> {
    for (stacks, side) in [(1, 3), (5, 2), (2, 8), (2, 9)] {
        let count = max_elements().min(9000) / (stacks * side * side);
        let value = |(stack, at, row, column)| {
            Complex32::new((stack * 1000 + at) as f32, (row * 10 + column) as f32)
        };
        let host = ndarray::Array4::from_shape_fn([stacks, count + 1, side, side + 1], value);
        let all = Array::from_ndarray(&device(), &host)?.slice(s![.., 1.., .., 1..;-1])?;
        let got = (all.matrix_transpose()? - all.tril(0) + all.at(s![.., .., ..1, ..]).im())
            .to_ndarray()?;
        let host = host.slice(s![.., 1.., .., 1..;-1]);
        let want = ndarray::Array4::from_shape_fn(host.dim(), |(stack, at, row, column)| {
            let lower = if column <= row { host[[stack, at, row, column]] } else { 0.0.into() };
            host[[stack, at, column, row]] - lower + host[[stack, at, 0, column]].im
        });
        assert_eq!(got, want.into_dyn(), "{stacks} stacks with a side of {side}");
    }
    Ok(())
}

#[apply(check)]
fn an_output_larger_than_the_caches_is_written_whole() {
    // On the CPU backend this is just enough for stores to go around the caches.
    let (rows, columns) = (max_elements() / 70, 1001);
    let [i, j] = [0, 1].map(|axis| Expr::indices(&device(), [rows, columns], axis));
    let got = (i * columns as u64 + j).eval().unwrap().to_vec().unwrap();
    assert!(got.into_iter().eq(0..(rows * columns) as u64));
}

#[apply(check)]
fn transfers_of_any_size_arrive_whole_while_the_queue_is_busy() {
    let device = device();
    let busy = Array::<u32>::ones(&device, 8).unwrap();
    // Across the sizes at which a transfer is deferred, staged, and spread over threads.
    for len in
        [1, 1024, 1025, 2047, 2048, 2049, 50_001, 6 * max_elements(), 32 * max_elements() + 3]
    {
        let data: Vec<u32> = (0..len as u32).map(|i| i.wrapping_mul(2_654_435_761)).collect();
        (&busy + 1).eval().unwrap();
        let mut x = Array::from_slice(&device, &data).unwrap();
        assert!(x.to_vec().unwrap() == data, "{len} elements");
        x.slice_mut(s![1..]).unwrap().copy_from_slice(&data[..len - 1]).unwrap();
        assert!(x.slice(s![1..]).unwrap().to_vec().unwrap() == data[..len - 1], "{len}, shifted");
    }
}

#[apply(check)]
fn a_stencil_has_its_neighbours_inside_and_at_each_boundary() {
    let device = device();
    for (rows, columns) in matrices().filter(|&(rows, _)| rows == 5) {
        let a = Array2::from_shape_fn((rows, columns), |(i, j)| (i * 2000 + j * j) as i32);
        let x = Array::from_ndarray(&device, &a).unwrap();
        let padded = x.pad(&[(1, 0), (0, 1)], Pad::Constant(7)).unwrap();
        let around = x.roll(0, 1).unwrap() * 3 + x.roll(1, 1).unwrap() - padded.at(s![..-1, 1..]);
        let want = Array2::from_shape_fn((rows, columns), |(i, j)| {
            let corner = a.get([i.wrapping_sub(1), j + 1]).unwrap_or(&7);
            a[[(i + rows - 1) % rows, j]] * 3 + a[[i, (j + columns - 1) % columns]] - corner
                + (a[[i, columns - 1 - j]] - a[[i, j]])
        });
        let got = (around + (x.at(s![.., ..;-1]) - &x)).to_ndarray().unwrap();
        assert_eq!(got, want.into_dyn(), "{rows} by {columns}");
    }
}

#[apply(check)]
fn columns_of_bytes_are_summed_whether_or_not_they_fill_a_vector() {
    for columns in [2, 3, 15, 16, 17] {
        for rows in [5, 64, 700, max_elements() / columns] {
            let host = Array2::from_shape_fn((rows, columns), |(i, j)| (i * i + 7 * j) as u8);
            let got = Array::from_ndarray(&device(), &host).unwrap().sum_axis(0).unwrap();
            let want = host.mapv(u64::from).sum_axis(Axis(0));
            assert_eq!(got.to_vec().unwrap(), want.to_vec(), "{rows} by {columns}");
        }
    }
}

#[apply(check)]
fn the_ragged_columns_of_a_large_matrix_have_their_sums_and_first_maxima() -> clarray::Result<()> {
    for rows in [5, 2 * max_elements() / 7] {
        let columns = (2 * max_elements() / rows) | 1;
        let host = Array2::from_shape_fn((rows, columns), |(i, j)| ((i * i + 7 * j) % 1009) as i32);
        let x = Array::from_ndarray(&device(), &host)?;
        assert!(x.sum_axis(0)?.to_vec()? == host.mapv(i64::from).sum_axis(Axis(0)).to_vec());
        let first = |column: ndarray::ArrayView1<'_, i32>| {
            (0..rows).rev().max_by_key(|&row| column[row]).unwrap() as u64
        };
        assert!(x.argmax_axis(0)?.to_vec()? == host.map_axis(Axis(0), first).to_vec());
    }
    Ok(())
}

#[apply(check)]
fn the_channels_of_a_large_image_take_a_mask_for_each_pixel() {
    let device = device();
    for channels in [3, 4, 7] {
        let pixels = 2 * max_elements() / channels;
        let image = Array2::from_shape_fn((pixels, channels), |(i, j)| (i * 5 + j) as u8);
        let mask = Array2::from_shape_fn((pixels, 1), |(i, _)| (i / 3) as u8);
        let [x, y] = [&image, &mask].map(|host| Array::from_ndarray(&device, host).unwrap());
        assert!((x & y).to_ndarray().unwrap() == (image & mask).into_dyn(), "{channels}");
    }
}
