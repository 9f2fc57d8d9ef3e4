//! A grid in slabs has the transpose and the transform that it has on one device.

use clarray::prelude::*;

use crate::launch::{MIXES, on};

#[test]
fn slabs_of_any_height_have_the_bits_of_the_whole_grid() {
    on(MIXES, |ranks| {
        for (counts, row) in [([3, 1, 2], &[5][..]), ([6, 0, 0], &[2, 6])] {
            let first: usize = counts[..ranks.rank()].iter().sum();
            let (own, all) =
                (first..first + counts[ranks.rank()], counts[..ranks.size()].iter().sum());
            let grid =
                Philox::new(1).uniform::<f32>(ranks.device(), [&[all], row].concat()).eval()?;
            let (slab, axes) = (grid.slice(s![own.clone()])?, Vec::from_iter(0..grid.ndim()));
            let want = grid.swapped_axes(0, 1)?.slice(s![ranks.share(row[0])])?;
            assert_eq!(ranks.transpose(&slab)?.to_ndarray()?, want.to_ndarray()?);
            for (got, whole) in
                [(ranks.fft(&slab)?, grid.fft(&axes)?), (ranks.ifft(&slab)?, grid.ifft(&axes)?)]
            {
                assert_eq!(got.to_ndarray()?, whole.slice(s![own.clone()])?.to_ndarray()?);
            }
        }
        Ok(())
    });
}

#[test]
fn slabs_that_do_not_fit_are_an_error_of_every_rank() {
    on(MIXES, |ranks| {
        let ones = |shape: &[usize]| Expr::full(ranks.device(), shape, 1.0f32);
        assert!(ranks.ifft(ones(&[4])).unwrap_err().to_string().contains("fewer than 2 axes"));
        assert!(ranks.ifft(ones(&[0, 4])).is_err());
        assert_eq!(ranks.transpose(ones(&[2, 3 + ranks.rank()])).is_err(), ranks.size() > 1);
        ranks.barrier()
    });
}
