//! Updates of large arrays that follow one another.

use std::sync::{Barrier, mpsc};
use std::thread;

use clarray::prelude::*;
use clarray::{Error, Result};
use clarray_conformance::subject::{device, isolated, reference, runner};
use ndarray::{Array1, Array2};
use proptest::collection::vec;
use proptest::prelude::*;
use rayon::prelude::*;

use crate::suite::launches::cost_of;

/// The fewest elements of `i64` whose updates are held back.
const LEN: usize = 1 << 15;

fn numbers(len: usize, seed: i64) -> Array1<i64> {
    Array1::from_iter((0..len as i64).map(|at| (at + seed).pow(2) % 1009 - 500))
}

#[apply(check)]
fn sums_over_a_window_share_a_pass_in_place() -> Result<()> {
    let (device, host) = (isolated(&device()), numbers(LEN + 11, 0));
    let x = Array::from_ndarray(&device, &host)?;
    let (mut sum, mut squares) =
        (Array::<i64>::zeros(&device, LEN)?, Array::<i64>::zeros(&device, LEN + 2)?);
    let mut round = || {
        for shift in 0..12 {
            let term = x.at(s![shift..shift + LEN]) * shift as i64;
            sum += &term;
            squares.update_at(s![1..-1], |old| old + term.square()).unwrap();
        }
    };
    let costs = [(); 5].map(|()| cost_of(&device, &mut round));
    assert!(matches!(costs[4], (2, 0, 0)), "{costs:?}");
    let terms = || (0..12).map(|shift| &host.slice(s![shift..shift + LEN]) * shift as i64);
    let total = |power| terms().fold(Array1::zeros(LEN), |sum, it| sum + it.mapv(|x| x.pow(power)));
    assert_eq!(sum.to_ndarray()?, (total(1) * 5i64).into_dyn());
    assert_eq!(squares.to_vec()?, [&[0][..], &(total(2) * 5i64).to_vec(), &[0]].concat());
    Ok(())
}

#[apply(check)]
fn updates_that_read_one_another_share_a_pass() -> Result<()> {
    let device = isolated(&device());
    let (mut x, mut v) = (numbers(LEN, 0), numbers(LEN, 1));
    let (mut a, mut b) = (Array::from_ndarray(&device, &x)?, Array::from_ndarray(&device, &v)?);
    let mut leap = || {
        for _ in 0..3 {
            b -= &a;
            a += &b;
            a ^= 1;
            v -= &x;
            x = (&x + &v) ^ 1;
        }
    };
    let costs = [(); 11].map(|()| cost_of(&device, &mut leap));
    assert_eq!(costs[10], (2, 0, 0), "{costs:?}");
    assert_eq!((a.to_vec()?, b.to_vec()?), (x.to_vec(), v.to_vec()));
    Ok(())
}

#[apply(check)]
fn whatever_comes_between_updates_sees_those_before_it() {
    let device = device();
    let programs = vec((0..20usize, 0..3usize, 0..3usize), 4..20);
    let outcome = runner(300, 3).run(&programs, |program| {
        let mut host = [0, 1, 2].map(|seed| numbers(LEN + 2, seed));
        let mut arrays = host.each_ref().map(|host| Array::from_ndarray(&device, host).unwrap());
        let mut kept = Vec::new();
        for (verb, to, from) in program {
            let (source, values) = (arrays[from].clone(), host[from].clone());
            let (array, want) = (&mut arrays[to], &mut host[to]);
            match verb {
                0..4 => *array += source,
                10 => *array *= -1,
                4 | 5 => *array ^= source.roll(0, 2).unwrap(),
                6..9 | 11 => array.update_at(s![1..-1], |old| source.at(s![2..]) - old).unwrap(),
                9 | 12 => {
                    array.assign_at(s![1..], array.at(s![..-1]) + source.at(s![1..])).unwrap()
                }
                13 => *array -= array.max().unwrap(),
                14 => array.assign_at(s![7], 5).unwrap(),
                15 => kept.push((array.clone(), want.clone())),
                16 => kept.push((array.slice(s![5..9]).unwrap(), want.slice(s![5..9]).to_owned())),
                17 => kept.push((array.flip(0).unwrap(), want.slice(s![..;-1]).to_owned())),
                18 => thread::scope(|scope| drop(scope.spawn(|| *array += source))),
                _ => prop_assert!(array.to_vec().unwrap() == want.to_vec()),
            }
            let (old, largest) = (want.clone(), *want.iter().max().unwrap());
            want.indexed_iter_mut().for_each(|(at, it)| match verb {
                0..4 | 18 => *it += values[at],
                10 => *it *= -1,
                4 | 5 => *it ^= values[(at + LEN) % (LEN + 2)],
                6..9 | 11 if (1..=LEN).contains(&at) => *it = values[at + 1] - *it,
                9 | 12 if at > 0 => *it = old[at - 1] + values[at],
                13 => *it -= largest,
                14 if at == 7 => *it = 5,
                _ => {}
            });
        }
        for (array, want) in kept.into_iter().chain(arrays.into_iter().zip(host)) {
            prop_assert!(array.to_vec().unwrap() == want.to_vec());
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[apply(check)]
fn threads_that_read_an_updated_array_together_see_each_update_once() -> Result<()> {
    let (device, start) = (device(), Barrier::new(3));
    let x = Array::from_ndarray(&device, &numbers(LEN, 0))?;
    let mut sum = x.zeros_like()?;
    (0..3).for_each(|_| sum += &x);
    let read = || {
        start.wait();
        sum.to_vec()
    };
    let reads = thread::scope(|scope| [(); 3].map(|()| scope.spawn(read)).map(|it| it.join()));
    assert!(reads.into_iter().all(|it| it.unwrap().unwrap() == (numbers(LEN, 0) * 3).to_vec()));

    // The CPU backend needs the very threads that wait for it.
    let x = Array::<i64>::ones(&reference(), 1 << 20)?;
    let mut sum = x.zeros_like()?;
    for round in 1..=20 {
        (0..3).for_each(|_| sum += &x);
        assert!((0..64).into_par_iter().all(|at| sum.at(s![at]).item().unwrap() == 3 * round));
    }
    Ok(())
}

#[apply(check)]
fn an_update_keeps_no_memory_and_a_bad_index_spoils_only_its_own_array() -> Result<()> {
    let device = isolated(&reference());
    let x = Array::from_ndarray(&device, &Array2::<i64>::ones((8, LEN)))?;
    let (mut sum, mut other, mut kept) = (x.zeros_like()?, x.zeros_like()?, Vec::new());
    for _ in 0..6 {
        sum += &x;
        sum += &x;
        kept.push(sum.slice(s![0, 0])?);
    }
    assert!(device.stats().peak_bytes_in_use < 9 << 20, "{:?}", device.stats());
    assert_eq!(clarray::stack(0, kept)?.to_vec()?, [2, 4, 6, 8, 10, 12]);
    for index in [0, 0, LEN as i64 * 8, 0] {
        other += &x;
        sum += x.take(&x * index)?;
    }
    assert!(matches!(sum.to_vec(), Err(Error::IndexOutOfBounds { .. })));
    assert_eq!(other.max()?.item()?, 4);
    Ok(())
}

#[apply(check)]
fn updates_that_never_repeat_get_few_programs() -> Result<()> {
    let device = isolated(&reference());
    let x = Array::<i64>::ones(&device, LEN)?;
    let mut sum = x.zeros_like()?;
    for round in 0..200u8 {
        sum.assign(0)?;
        (0..8).for_each(|bit| if round >> bit & 1 == 1 { sum += &x } else { sum -= &x });
        assert_eq!(sum.at(s![9]).item()?, 2 * i64::from(round.count_ones()) - 8);
    }
    assert!(device.stats().compiles < 40, "{:?}", device.stats());
    Ok(())
}

#[apply(check)]
fn updates_keep_neither_what_is_reduced_nor_what_another_thread_has_made() -> Result<()> {
    let device = isolated(&reference());
    let (mut a, mut sums) = (Array::<f32>::zeros(&device, 1 << 18)?, Vec::new());
    for _ in 0..30 {
        (0..3).for_each(|_| a += 1.0);
        sums.push(a.max()?);
    }
    assert!(device.stats().peak_bytes_in_use < 3 << 20, "{:?}", device.stats());
    let (sender, receiver) = mpsc::sync_channel(0);
    thread::scope(|scope| {
        let make = || Array::<f32>::ones(&device, 1 << 18).unwrap();
        scope.spawn(move || (0..30).for_each(|_| sender.send(make()).unwrap()));
        receiver.into_iter().for_each(|part| a += &part);
    });
    assert!(device.stats().peak_bytes_in_use < 7 << 20, "{:?}", device.stats());
    assert_eq!((sums[29].item()?, a.min()?.item()?), (90.0, 120.0));
    Ok(())
}

#[apply(check)]
fn a_write_that_is_lost_after_updates_is_reported() -> Result<()> {
    let [mut a, mut b] = [(); 2].map(|()| Array::<i64>::zeros(&reference(), 2 * LEN).unwrap());
    let mut part = a.slice_mut(s![1..])?;
    (0..3).for_each(|_| part += 1);
    part.slice(s![1..])?.assign(7)?;
    drop(part);
    let mut earlier = b.slice(s![..4])?;
    (0..3).try_for_each(|_| b.update_at(s![1..], |old| old + 1))?;
    earlier.assign(7)?;
    drop(earlier);
    assert!([a, b].iter().all(|it| matches!(it.to_vec(), Err(Error::LostWrite { .. }))));
    Ok(())
}
