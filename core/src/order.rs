//! Stable sorts of the host's short lists, which all share one copy of the standard sort.
//!
//! That sort is compiled anew for each type and each closure, and each copy adds to a user's first build.

use std::cmp::Ordering;

/// Sorts numbers, such as those of axes.
#[inline(never)]
pub fn sort_numbers(numbers: &mut [usize], compare: &dyn Fn(&usize, &usize) -> Ordering) {
    numbers.sort_by(compare);
}

/// Sorts anything, by way of its positions.
pub fn sort_by<T>(items: &mut Vec<T>, compare: impl Fn(&T, &T) -> Ordering) {
    let mut order = Vec::from_iter(0..items.len());
    sort_numbers(&mut order, &|&a, &b| compare(&items[a], &items[b]));
    let mut unsorted = Vec::from_iter(items.drain(..).map(Some));
    items.extend(order.into_iter().filter_map(|at| unsorted[at].take()));
}
