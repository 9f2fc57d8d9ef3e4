//! Loops over tables, whose positions the CPU backend computes once for a block where it can.

use clarray::prelude::*;
use clarray_conformance::differential::for_all;
use clarray_conformance::subject::{max_elements, runner};
use proptest::prelude::*;

use super::kernel;

const BODY: &str = "int sum = 0, at = first + step * (int)i; uchar small = i; ushort turn = 0;
    if (i % every != 1) {
        for (int k = 0; k < 3 + i / width; k++) {
            if (at < 0 || at >= len) { if (k > 1) break; at += 7; continue; }
            sum += x[at] * (small + turn) + x[k % len] + (long)(at * 1000000u) / 4096;
            turn -= 2;
            at += (uint)k < i ? 1 : 2;
        }
    }
    y[i] = sum + at;";

fn plain(i: i32, [first, step, every, width]: [i32; 4], x: &[i32]) -> i32 {
    let (mut sum, mut at, mut turn) = (0i32, first + step * i, 0u16);
    for k in (0..3 + i / width).filter(|_| i % every != 1) {
        match usize::try_from(at).ok().and_then(|at| x.get(at)) {
            None if k > 1 => break,
            None => at += 7,
            Some(&own) => {
                let scaled = ((at as u32).wrapping_mul(1_000_000) / 4096) as i32;
                let product = own.wrapping_mul(i32::from(i as u8) + i32::from(turn));
                sum = sum.wrapping_add(product).wrapping_add(x[k as usize % x.len()] + scaled);
                (turn, at) = (turn.wrapping_sub(2), at + if k < i { 1 } else { 2 });
            }
        }
    }
    sum.wrapping_add(at)
}

#[apply(check)]
fn positions_may_rise_fall_wrap_and_part_ways() {
    let kernel =
        kernel("int *y, const int *x, int len, int first, int step, int every, int width", BODY);
    let rare = || prop::sample::select(vec![1, 5, 700, 1024, 5000]);
    let cases = (1..max_elements().min(3200), 1..7000i32, -20..7000, -2..3, rare(), rare());
    for_all(runner(200, 6), cases, |device, &(count, len, first, step, every, width)| {
        let (x, width) = (Vec::from_iter((0..len).map(|at| at * 37 % 1001)), width.max(300));
        let mut y = Array::<i32>::zeros(device, count)?;
        kernel.run((&mut y, Array::from_slice(device, &x)?, len, first, step, every, width))?;
        assert_eq!(
            y.to_vec()?,
            Vec::from_iter((0..count as i32).map(|i| plain(i, [first, step, every, width], &x)))
        );
        Ok(())
    });
}
