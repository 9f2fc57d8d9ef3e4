//! When ranks disagree or one fails, each gets an error, none hangs, and all can go on.

use std::time::Duration;

use clarray::Result;
use clarray::mpi::{Edges, Ranks};
use clarray::prelude::*;

use crate::launch::{MIXES, again, fails, is_rank, on, succeeds, text_of};

fn zeros<T: Element>(ranks: &Ranks, shape: &[usize], zero: T) -> Array<T> {
    let data = vec![zero; shape.iter().product()];
    Array::from_slice(ranks.device(), &data).unwrap().reshape(shape).unwrap()
}

fn assert_still_works(ranks: &Ranks) -> Result<()> {
    let count = ranks.all_reduce(zeros(ranks, &[], 1i32), |a, b| a + b)?;
    assert_eq!(count.item()? as usize, ranks.size());
    Ok(())
}

/// Each collective on an array.
fn all_fail<T: Element>(ranks: &Ranks, mut array: Array<T>, phrases: &[&str]) {
    fails(ranks.broadcast(0, Some(&array)).map(drop), phrases);
    fails(ranks.scatter(0, Some(&array)).map(drop), phrases);
    fails(ranks.gather(0, &array).map(drop), phrases);
    fails(ranks.all_reduce(&array, |a, _| a).map(drop), phrases);
    fails(ranks.exchange_halos(&mut array, 1, Edges::Fixed), phrases);
}

#[test]
fn ranks_that_disagree_on_a_shape_a_type_or_the_call_all_get_an_error() {
    on(&MIXES[1..], |ranks| {
        let is_odd = ranks.rank() == ranks.size() - 1;
        all_fail(ranks, zeros(ranks, &[4, 2 + usize::from(is_odd)], 0), &["disagree", "2]", "3]"]);
        match is_odd {
            true => all_fail(ranks, zeros(ranks, &[4], 0u32), &["disagree", "i32", "u32"]),
            false => all_fail(ranks, zeros(ranks, &[4], 0i32), &["disagree", "i32", "u32"]),
        }
        let mut x = zeros(ranks, &[6], 0);
        fails(ranks.gather(is_odd.into(), &x), &["to rank 0", "to rank 1"]);
        fails(
            ranks.exchange_halos(&mut x, 1 + usize::from(is_odd), Edges::Fixed),
            &["1 wide", "2 wide"],
        );
        let edges = if is_odd { Edges::Periodic } else { Edges::Fixed };
        fails(ranks.exchange_halos(&mut x, 1, edges), &["Fixed", "Periodic"]);
        let call = if is_odd { ranks.barrier() } else { ranks.gather(0, &x).map(drop) };
        fails(call, &["rank 0 calls gather", "calls barrier"]);
        assert_still_works(ranks)
    });
}

#[test]
fn one_ranks_failure_reaches_all() {
    on(MIXES, |ranks| {
        let last = ranks.size() - 1;
        let (x, is_last) = (zeros(ranks, &[3], 0i32), ranks.rank() == last);
        let mut lost = x.take(&x + if is_last { 7 } else { 0 })?;
        let named = format!("on rank {last}");
        let phrases = ["index 7 is out of bounds", if is_last { "" } else { &named }];
        fails(ranks.broadcast(last, Some(&lost)), &phrases);
        fails(ranks.scatter(last, Some(&lost)), &phrases);
        fails(ranks.gather(0, &lost), &phrases);
        fails(ranks.all_reduce(&lost, |a, b| a + b), &phrases[..1]);
        fails(ranks.exchange_halos(&mut lost, 1, Edges::Periodic), &phrases);
        assert_still_works(ranks)
    });
}

#[test]
fn a_bad_argument_is_named_on_every_rank() {
    on(MIXES, |ranks| {
        let (mut x, scalar) = (zeros(ranks, &[5], 0i32), zeros(ranks, &[], 0i32));
        fails(ranks.broadcast(9, Some(&x)), &["no rank 9 among"]);
        fails(ranks.broadcast(0, None::<Array<i32>>), &["the root has no array"]);
        fails(ranks.scatter(0, Some(&scalar)), &["no axes"]);
        fails(ranks.gather(0, &scalar), &["no axes"]);
        fails(ranks.scatter_rows(0, Some(&x), usize::MAX), &["do not add up to 5 rows"]);
        fails(ranks.exchange_halos(&mut x, 2, Edges::Fixed), &["5 rows are too few"]);
        fails(ranks.exchange_halos(&mut x, usize::MAX, Edges::Fixed), &["too few"]);
        fails(ranks.send(ranks.rank(), &x), &["wait for itself"]);
        fails(ranks.receive::<i32>(9), &["no rank 9"]);
        let twice = |rng: &mut Philox, device: &Device, shape: &[usize]| {
            rng.bits::<u8>(device, shape) ^ rng.bits::<u8>(device, shape)
        };
        fails(ranks.draw(&mut Philox::new(1), 9, twice), &["one draw"]);
        fails(ranks.draw(&mut Philox::new(1), [], twice), &["no axes"]);
        if ranks.size() > 1 {
            fails(ranks.all_reduce(&x, |a, _| a.max().unwrap()), &["turns shape [5] into []"]);
        }
        assert_still_works(ranks)
    });
}

#[test]
fn a_send_that_cannot_arrive_is_an_error_at_both_ends() {
    on(&MIXES[1..2], |ranks| {
        let x = zeros(ranks, &[100_000], 1i32);
        if ranks.rank() == 0 {
            fails(ranks.send(1, &x), &["on rank 1", "f32 is wanted", "sends i32"]);
            fails(ranks.send(1, &x + zeros(ranks, &[2], 0i32)), &["do not match"]);
            ranks.send(1, &x)
        } else {
            fails(ranks.receive::<f32>(0), &["f32 is wanted", "rank 0 sends i32"]);
            fails(ranks.receive::<i32>(0), &["on rank 0", "do not match"]);
            ranks.receive::<i32>(0).map(|got| assert_eq!(got.shape(), x.shape()))
        }
    });
}

#[test]
fn a_receive_gives_up_at_its_time_limit_and_a_later_one_gets_the_array() {
    on(&MIXES[1..2], |ranks| {
        if ranks.rank() == 0 {
            // The barrier keeps the array back until the other rank has given up.
            ranks.barrier()?;
            return ranks.send(1, zeros(ranks, &[3], 7i32));
        }
        for limit in [Duration::ZERO, Duration::from_millis(20)] {
            assert!(ranks.receive_timeout::<i32>(0, limit)?.is_none());
        }
        fails(ranks.receive_timeout::<i32>(1, Duration::ZERO), &["wait for itself"]);
        ranks.barrier()?;
        assert_eq!(ranks.receive_timeout::<i32>(0, Duration::MAX)?.unwrap().to_vec()?, [7; 3]);
        Ok(())
    });
}

#[test]
fn a_rank_that_returns_early_fails_the_others_collectives() {
    on(&MIXES[2..], |ranks| {
        if ranks.rank() != 1 {
            fails(ranks.barrier(), &["on rank 1", "dropped its `Ranks`"]);
            all_fail(ranks, zeros(ranks, &[4], 0), &["on rank 1"]);
        }
        Ok(())
    });
}

#[test]
fn a_rank_that_panics_ends_the_job() {
    if is_rank() {
        let ranks = Ranks::world().unwrap();
        assert_eq!(ranks.rank(), 0, "the second rank gives up");
        return ranks.receive::<i32>(1).map(drop).unwrap();
    }
    let output = again(&["cpu"; 2]).output().unwrap();
    assert_eq!(output.status.code(), Some(101), "{}", text_of(&output));
}

#[test]
fn a_rank_without_a_device_fails_all_and_mpi_does_not_start_twice() {
    if is_rank() {
        fails(Ranks::world(), &["no device matches", "abacus"]);
        return fails(Ranks::world(), &["MPI has ended"]);
    }
    assert_eq!(succeeds(&mut again(&["cpu", "abacus"])).matches("1 passed").count(), 2);
}
