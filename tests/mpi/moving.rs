//! Arrays of each view and type arrive whole.

use std::fmt::Debug;

use clarray::mpi::Ranks;
use clarray::ndarray::{Array3, ArrayD, Slice};
use clarray::prelude::*;
use clarray::{Result, kernel};
use clarray_conformance::journal::not_run;

use crate::launch::{MIXES, on};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Padded {
    flag: bool,
    value: i64,
}

/// A view that is turned and reversed, with the same elements on the host.
fn view<T: Element>(
    ranks: &Ranks,
    rows: usize,
    make: impl Fn(usize) -> T,
) -> Result<(Array<T>, ArrayD<T>)> {
    let host =
        Array3::from_shape_fn((2, 3, rows), |(i, j, k)| make(100 * k + 10 * j + i)).into_dyn();
    let array = Array::from_ndarray(ranks.device(), &host)?.t().flip(1)?;
    Ok((array, host.t().slice_axis(Axis(1), Slice::new(0, None, -1)).to_owned()))
}

fn moves<T: Element + PartialEq + Debug>(ranks: &Ranks, make: fn(usize) -> T) -> Result<()> {
    let (rank, size) = (ranks.rank(), ranks.size());
    for rows in [0, 2, 7] {
        let of_rank = |rank: usize| view(ranks, rows + rank, |at| make(at + rank));
        let (own, _) = of_rank(rank)?;
        let before = (rank + size - 1) % size;
        let arrived = ranks.send_receive((rank + 1) % size, &own, before)?;
        assert_eq!((arrived.to_ndarray()?, arrived.device()), (of_rank(before)?.1, ranks.device()));
        for other in (0..size).filter(|&other| other != rank) {
            match other < rank {
                true => assert_eq!(ranks.receive::<T>(other)?.to_ndarray()?, of_rank(other)?.1),
                false => ranks.send(other, &own)?,
            }
        }
        for root in [0, size - 1] {
            let (whole, host) = of_rank(root)?;
            let given = (rank == root).then_some(&whole);
            assert_eq!(ranks.broadcast(root, given)?.to_ndarray()?, host);
            assert_eq!(ranks.broadcast(root, Some(&whole))?.to_ndarray()?, host);

            let share = ranks.share(rows + root);
            let uneven = if rank == size / 2 { 0..rows + root } else { 0..0 };
            let parts =
                [ranks.scatter(root, given)?, ranks.scatter_rows(root, given, uneven.len())?];
            for (part, rows) in parts.iter().zip([share, uneven]) {
                assert_eq!(part.to_ndarray()?, host.slice_axis(Axis(0), rows.into()));
                let joined =
                    ranks.gather(root, part.flip(2)?)?.map(|joined| joined.flip(2)?.to_ndarray());
                assert_eq!(joined.transpose()?, given.map(|_| host.clone()));
            }
        }
        let last =
            ranks.all_reduce(view(ranks, rows, |at| make(at + rank))?.0, |_, later| later)?;
        assert_eq!(last.to_ndarray()?, view(ranks, rows, |at| make(at + size - 1))?.1);
    }
    Ok(())
}

#[test]
fn every_operation_moves_every_kind_of_element() {
    on(MIXES, |ranks| {
        moves(ranks, |at| at % 3 == 0)?;
        moves(ranks, |at| at as i16)?;
        moves(ranks, |at| at as f32)?;
        moves(ranks, |at| Complex32::new(at as f32, -1.0))?;
        moves(ranks, |at| Padded { flag: at % 2 == 0, value: at as i64 - (1 << 40) })
    });
}

#[test]
fn shares_are_in_order_and_differ_by_one_at_most() {
    on(&[&["cpu"; 3]], |ranks| {
        assert_eq!(ranks.share(11), [0..4, 4..8, 8..11][ranks.rank()]);
        assert_eq!(ranks.share(1), [0..1, 1..1, 1..1][ranks.rank()]);
        assert_eq!(ranks.share(usize::MAX).len(), usize::MAX / 3);
        Ok(())
    });
}

#[test]
fn an_all_reduce_keeps_the_order_of_ranks_and_the_rules_of_arrays() {
    on(&[MIXES, &[&["cpu"; 6]]].concat(), |ranks| {
        let (device, rank, size) = (ranks.device(), ranks.rank() as i64, ranks.size() as i64);
        let own = Array::from_slice(device, &[rank + 1, i64::MAX])?;
        let sums = ranks.all_reduce(&own * 2, |a, b| a + b)?;
        assert_eq!(sums.to_vec()?, [size * (size + 1), -2 * size]);

        let nan = Array::from_slice(
            device,
            &[rank as f32, if rank == size - 1 { f32::NAN } else { 0.0 }],
        )?;
        let most = ranks.all_reduce(nan, |a, b| a.maximum(b))?.to_vec()?;
        assert!(most[0] == (size - 1) as f32 && most[1].is_nan());

        #[derive(Clone, Copy, Element)]
        #[repr(C)]
        struct Digits {
            value: i64,
            scale: i64,
        }
        let digit = Array::from_slice(device, &[Digits { value: rank + 1, scale: 10 }])?;
        let joined = ranks.all_reduce(digit, |a, b| {
            kernel::map((a, b), |_, (a, b)| {
                DigitsVal { value: a.value * b.scale + b.value, scale: a.scale * b.scale }.into()
            })
        })?;
        assert_eq!(joined.item()?.value, (1..=size).fold(0, |all, digit| 10 * all + digit));
        Ok(())
    });
}

#[test]
fn a_sum_over_ranks_follows_the_tree_whatever_their_devices() {
    on(&[MIXES, &[&["cpu"; 6]]].concat(), |ranks| {
        let (cpu, size) = (clarray::device("cpu")?, ranks.size());
        for share in [1024, 1000] {
            let part = ranks.draw(&mut Philox::new(1), share * size, |rng, device, shape| {
                rng.uniform::<f32>(device, shape)
            })?;
            let got = ranks.all_reduce(part.square().sum()?, |a, b| a + b)?.item()?;
            let whole = Philox::new(1).uniform::<f32>(&cpu, [size, share]).square();
            assert_eq!(got, whole.sum_axis(1)?.sum()?.item()?);
            assert!(!share.is_power_of_two() || got == whole.sum()?.item()?);
        }
        Ok(())
    });
}

#[test]
fn draws_that_are_split_over_ranks_equal_one_ranks_draw_of_the_whole() {
    on(MIXES, |ranks| {
        let (mut split, mut alone, cpu) = (Philox::new(5), Philox::new(5), clarray::device("cpu")?);
        for shape in [[7, 3], [2, 5], [0, 4], [1001, 1]] {
            let floats = ranks
                .draw(&mut split, shape, |rng, device, shape| rng.uniform::<f32>(device, shape))?;
            let dice = ranks.draw(&mut split, shape, |rng, device, shape| {
                rng.integers(device, shape, 1..=6i32)
            })?;
            let want = (
                alone.uniform::<f32>(&cpu, shape).eval()?,
                alone.integers(&cpu, shape, 1..=6i32).eval()?,
            );
            if let (Some(floats), Some(dice)) = (ranks.gather(0, floats)?, ranks.gather(0, dice)?) {
                assert_eq!(
                    (floats.to_ndarray()?, dice.to_ndarray()?),
                    (want.0.to_ndarray()?, want.1.to_ndarray()?)
                );
            }
            assert_eq!(split, alone);
        }
        Ok(())
    });
}

#[test]
fn messages_of_over_2_gib_arrive_whole() {
    const SHAPE: [usize; 2] = [(1 << 15) + 1, 1 << 13];
    if clarray::device("cpu").unwrap().info().memory < Some(15 << 30) {
        return not_run("MPI messages of over 2 GiB, since there is too little memory".into());
    }
    on(&[&["cpu"; 2]], |ranks| {
        let (device, is_root) = (ranks.device(), ranks.rank() == 0);
        let counting = Expr::from_fn(device, SHAPE, |k| k.index());
        let check = |array: Array<u64>| {
            assert!(array.len() * 8 > 1 << 31 && array.equal(&counting).all()?.item()?);
            drop(array);
            device.trim();
            Ok::<(), clarray::Error>(())
        };
        if is_root { ranks.send(1, &counting) } else { check(ranks.receive(0)?) }?;
        check(ranks.broadcast(0, is_root.then_some(&counting))?)?;
        let part = ranks.scatter_rows(
            0,
            is_root.then_some(&counting),
            if is_root { 0 } else { SHAPE[0] },
        )?;
        ranks.gather(0, part)?.map_or(Ok(()), check)?;
        device.trim();
        check(ranks.all_reduce(&counting, |_, later| later)?)
    });
}
