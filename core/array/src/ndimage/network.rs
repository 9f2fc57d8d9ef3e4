//! Sorting networks, of which the builder keeps only what leads to the one element that is wanted.

/// Merges runs, each of which is sorted first. Windows that have a run in common then share its comparisons.
pub fn sorted<V: Copy>(runs: &[Vec<V>], order: &impl Fn(V, V) -> [V; 2]) -> Vec<V> {
    match runs {
        [] => Vec::new(),
        [run] if run.len() == 1 => run.clone(),
        [run] => sorted(&Vec::from_iter(run.iter().map(|&value| vec![value])), order),
        _ => {
            let (first, second) = runs.split_at(runs.len().next_power_of_two() / 2);
            merged(&sorted(first, order), &sorted(second, order), order)
        }
    }
}

/// Batcher's odd-even merge, for any two lengths.
fn merged<V: Copy>(a: &[V], b: &[V], order: &impl Fn(V, V) -> [V; 2]) -> Vec<V> {
    match (a, b) {
        ([], rest) | (rest, []) => return rest.to_vec(),
        (&[a], &[b]) => return order(a, b).into(),
        _ => {}
    }
    let [even, odd] = [0, 1].map(|first| {
        let [a, b] = [a, b].map(|all| Vec::from_iter(all.iter().copied().skip(first).step_by(2)));
        merged(&a, &b, order)
    });
    let (mut all, pairs) = (vec![even[0]], odd.len().min(even.len() - 1));
    all.extend(odd.iter().zip(&even[1..]).flat_map(|(&a, &b)| order(a, b)));
    all.extend(odd[pairs..].iter().chain(&even[1 + pairs..]));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that orders all lists of zeros and ones orders every list.
    #[test]
    fn any_two_sorted_lists_of_zeros_and_ones_are_merged() {
        let lists = || {
            (0..20).flat_map(|len| {
                (0..=len).map(move |zeros| Vec::from_iter((0..len).map(|at| at >= zeros)))
            })
        };
        for (a, b) in lists().flat_map(|a| lists().map(move |b| (a.clone(), b))) {
            let mut want = [&a[..], &b].concat();
            want.sort();
            assert_eq!(merged(&a, &b, &|a: bool, b| [a & b, a | b]), want);
        }
    }
}
