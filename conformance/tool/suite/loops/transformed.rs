//! Random transformations, legal or not, of a set of kernels. Whatever is accepted must give the
//! bits of the CPU backend, which must give those of plain loops.

use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray_conformance::differential::{Verdict, for_all};
use clarray_conformance::subject::{and_reference, max_elements, reference, runner};
use ndarray::{ArrayD, IxDyn};
use proptest::prelude::*;

use crate::suite::samples;

type Host = ArrayD<f32>;

struct Subject {
    loops: &'static [&'static str],
    domain: &'static str,
    instructions: &'static str,
    /// The shapes of `a`, `b` and `out` for the sizes n, m and l.
    shapes: fn([usize; 3]) -> [Vec<usize>; 3],
    plain: fn([usize; 3], &Host, &Host, &mut Host),
}

fn pairs(n: usize, m: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..n).flat_map(move |i| (0..m).map(move |j| (i, j)))
}

/// A sum in blocks of 1024 terms. Each block starts from what rounding took from the total.
fn sum(terms: impl Iterator<Item = f32>) -> f32 {
    let (mut total, mut block) = (0.0f32, 0.0f32);
    for (number, term) in terms.enumerate() {
        if number % 1024 == 0 {
            let rounded = total + block;
            block = (f64::from(total) + f64::from(block) - f64::from(rounded)) as f32;
            total = rounded;
        }
        block += term;
    }
    total + block
}

/// The subjects that have a thousand terms for each element.
const LONG_SUMS: std::ops::Range<usize> = 9..12;

static SUBJECTS: [Subject; 16] = [
    Subject {
        loops: &["i", "j", "k"],
        domain: "{ [i,j,k]: 0<=i<n and 0<=j<m and 0<=k<l }",
        instructions: "out[i,j] = sum(k, a[i,k] * b[k,j])",
        shapes: |[n, m, l]| [vec![n, l], vec![l, m], vec![n, m]],
        plain: |[n, m, l], a, b, out| {
            pairs(n, m).for_each(|(i, j)| {
                out[[i, j]] = (0..l).fold(0.0, |s, k| s + a[[i, k]] * b[[k, j]])
            });
        },
    },
    Subject {
        loops: &["i", "j"],
        domain: "{ [i,j]: 0<=i<n and 0<=j<m }",
        instructions: "<> scale = b[i] + i \n out[j,i] = scale * a[i,j]",
        shapes: |[n, m, _]| [vec![n, m], vec![n], vec![m, n]],
        plain: |[n, m, _], a, b, out| {
            pairs(n, m).for_each(|(i, j)| out[[j, i]] = (b[i] + i as f32) * a[[i, j]]);
        },
    },
    Subject {
        loops: &["i", "j"],
        domain: "{ [i,j]: 1<=i<=n and 1<=j<=m }",
        instructions: "out[i,j] = a[i-1,j] + a[i+1,j] - a[i,j+1] * (b[m-j] + (a[i,j-2] if j > 1 else 3))",
        shapes: |[n, m, _]| [vec![n + 2, m + 2], vec![m], vec![n + 1, m + 1]],
        plain: |[n, m, _], a, b, out| {
            for (i, j) in pairs(n, m).map(|(i, j)| (i + 1, j + 1)) {
                let left = if j > 1 { a[[i, j - 2]] } else { 3.0 };
                out[[i, j]] = a[[i - 1, j]] + a[[i + 1, j]] - a[[i, j + 1]] * (b[m - j] + left);
            }
        },
    },
    Subject {
        loops: &["i", "j", "k"],
        domain: "{ [i,j,k]: 0<=j<=k<=i<n }",
        instructions: "out[i,j] = sum(k, a[i,k] * b[k,j])",
        shapes: |[n, ..]| [vec![n, n], vec![n, n], vec![n, n]],
        plain: |[n, ..], a, b, out| {
            for (i, j) in pairs(n, n).filter(|(i, j)| j <= i) {
                out[[i, j]] = (j..=i).fold(0.0, |s, k| s + a[[i, k]] * b[[k, j]]);
            }
        },
    },
    Subject {
        loops: &["i", "j"],
        domain: "{ [i,j]: 0<=i,j<n }",
        instructions: "for i
            <> pull = 0
            <> most = -1.0
            for j
                <> gap = a[j] - a[i]
                pull += gap * b[j] if i != j else 0
                most = max(most, abs(gap))
            end
            out[2*i + 1] = pull * most
        end",
        shapes: |[n, ..]| [vec![n], vec![n], vec![2 * n]],
        plain: |[n, ..], a, b, out| {
            for i in 0..n {
                let pull = (0..n).filter(|&j| j != i).fold(0.0, |s, j| s + (a[j] - a[i]) * b[j]);
                out[2 * i + 1] = pull * (0..n).map(|j| (a[j] - a[i]).abs()).fold(-1.0, f32::max);
            }
        },
    },
    // Each row needs all of the one before.
    Subject {
        loops: &["t", "i"],
        domain: "{ [t,i]: 0<=t<m and 0<=i<n }",
        instructions: "out[t+1,i] = out[t,n-1-i] * 0.5 + a[t,i] * b[i]",
        shapes: |[n, m, _]| [vec![m, n], vec![n], vec![m + 1, n]],
        plain: |[n, m, _], a, b, out| {
            pairs(m, n)
                .for_each(|(t, i)| out[[t + 1, i]] = out[[t, n - 1 - i]] * 0.5 + a[[t, i]] * b[i]);
        },
    },
    // Each column runs on by itself, and the value that stays is from the last iteration of `k`.
    Subject {
        loops: &["i", "j", "k"],
        domain: "{ [i,j,k]: 0<=i<n and 0<=j<m and 0<=k<l }",
        instructions: "out[i+1,j] = out[i,j] * 0.5 + a[i,j] - b[k]",
        shapes: |[n, m, l]| [vec![n, m], vec![l], vec![n + 1, m]],
        plain: |[n, m, l], a, b, out| {
            for (i, j) in pairs(n, m).filter(|_| l > 0) {
                out[[i + 1, j]] = out[[i, j]] * 0.5 + a[[i, j]] - b[l - 1];
            }
        },
    },
    // A wave front, which no order but this one and no parallel loop but `j` keeps.
    Subject {
        loops: &["i", "j"],
        domain: "{ [i,j]: 0<=i<n and 0<=j<m }",
        instructions: "out[i+1,j] = out[i,j+1] * 0.5 + a[i,j] * b[(i + j) % m]",
        shapes: |[n, m, _]| [vec![n, m], vec![m], vec![n + 1, m + 1]],
        plain: |[n, m, _], a, b, out| {
            pairs(n, m).for_each(|(i, j)| {
                out[[i + 1, j]] = out[[i, j + 1]] * 0.5 + a[[i, j]] * b[(i + j) % m]
            });
        },
    },
    // A scalar and an array pass from one nest to the next.
    Subject {
        loops: &["i", "j", "k"],
        domain: "{ [i,j,k]: 0<=i,j<n and 0<=k<3 }",
        instructions: "<> top = max(k, b[k]) \n <> part[j] = sum(k, a[j+k] * b[k]) \n out[i] = part[n-1-i] * top",
        shapes: |[n, ..]| [vec![n + 2], vec![3], vec![n]],
        plain: |[n, ..], a, b, out| {
            let top = b.iter().copied().fold(f32::MIN, f32::max);
            (0..n)
                .for_each(|i| out[i] = (0..3).fold(0.0, |s, k| s + a[n - 1 - i + k] * b[k]) * top);
        },
    },
    // Sums of several blocks. The blocks start in the same iterations for all elements, then in
    // different ones for each, and then in iterations that can only be found by counting terms.
    Subject {
        loops: &["i", "j", "k"],
        domain: "{ [i,j,k]: 0<=i<n and 0<=j<m and 0<=k<10*l+1000 }",
        instructions: "out[i,j] = sum(k, a[i,k] * b[k,j])",
        shapes: |[n, m, l]| [vec![n, 10 * l + 1000], vec![10 * l + 1000, m], vec![n, m]],
        plain: |[n, m, l], a, b, out| {
            for (i, j) in pairs(n, m) {
                out[[i, j]] = sum((0..10 * l + 1000).map(|k| a[[i, k]] * b[[k, j]]));
            }
        },
    },
    Subject {
        loops: &["i", "j", "k"],
        domain: "{ [i,j,k]: 0<=i<n and 0<=j<m and 3*j<=k<10*l+1000 }",
        instructions: "out[i,j] = sum(k, a[i,k] * b[k,j])",
        shapes: |[n, m, l]| [vec![n, 10 * l + 1000], vec![10 * l + 1000, m], vec![n, m]],
        plain: |[n, m, l], a, b, out| {
            for (i, j) in pairs(n, m) {
                out[[i, j]] = sum((3 * j..10 * l + 1000).map(|k| a[[i, k]] * b[[k, j]]));
            }
        },
    },
    Subject {
        loops: &["i", "j", "k"],
        domain: "{ [i,j,k]: 0<=i<n and i<=j<m and 0<=k<3*l+400 }",
        instructions: "out[i] = sum((j,k), a[i,k] * b[k,j])",
        shapes: |[n, m, l]| [vec![n, 3 * l + 400], vec![3 * l + 400, m], vec![n]],
        plain: |[n, m, l], a, b, out| {
            for i in 0..n {
                let terms = pairs(m, 3 * l + 400).filter(|&(j, _)| j >= i);
                out[i] = sum(terms.map(|(j, k)| a[[i, k]] * b[[k, j]]));
            }
        },
    },
    // Reductions in branches, whose subscripts are out of bounds where they are not taken.
    Subject {
        loops: &["i", "j", "k"],
        domain: "{ [i,j,k]: 0<=i<n and 0<=j<m and 0<=k<l }",
        instructions: "out[i,j] = sum(k, a[i-1,k] * b[k,j]) if i > 0 and out[i,j] > 0 else \
            (max(k, b[k,j+1]) if j < m-1 else 7)",
        shapes: |[n, m, l]| [vec![n, l], vec![l, m], vec![n, m]],
        plain: |[n, m, l], a, b, out| {
            for (i, j) in pairs(n, m) {
                out[[i, j]] = if i > 0 && out[[i, j]] > 0.0 {
                    sum((0..l).map(|k| a[[i - 1, k]] * b[[k, j]]))
                } else if j < m - 1 {
                    (0..l).map(|k| b[[k, j + 1]]).fold(f32::NEG_INFINITY, f32::max)
                } else {
                    7.0
                };
            }
        },
    },
    // A temporary array that is written and read at subscripts which are not affine.
    Subject {
        loops: &["i", "j"],
        domain: "{ [i,j]: 0<=i,j<n }",
        instructions: "<> t[(j + 2) % n] = a[j] \n out[i] = t[i * i % n] * b[i]",
        shapes: |[n, ..]| [vec![n], vec![n], vec![n]],
        plain: |[n, ..], a, b, out| (0..n).for_each(|i| out[i] = a[(i * i + 2 * n - 2) % n] * b[i]),
    },
    // Branches around a loop, and a domain with holes.
    Subject {
        loops: &["i", "j", "k"],
        domain: "{ [i,j,k]: 0<=i<n and 0<=j<m and 0<=k<l and (i + j) mod 3 != 1 and k != j }",
        instructions: "if a[i,j] > 0 \n for k \n out[i,j] = out[i,j] * 0.5 + b[k] \n end \n \
            elif j > 0 \n out[i,j] = sum(k, a[i,j-1] * b[k]) \n end",
        shapes: |[n, m, l]| [vec![n, m], vec![l], vec![n, m]],
        plain: |[n, m, l], a, b, out| {
            for (i, j) in pairs(n, m).filter(|(i, j)| (i + j) % 3 != 1) {
                let terms = (0..l).filter(|&k| k != j).map(|k| b[k]);
                if a[[i, j]] > 0.0 {
                    out[[i, j]] = terms.fold(out[[i, j]], |old, b| old * 0.5 + b);
                } else if j > 0 {
                    out[[i, j]] = sum(terms.map(|b| a[[i, j - 1]] * b));
                }
            }
        },
    },
    // A loop whose length is data, which gives two values.
    Subject {
        loops: &["i", "j", "k"],
        domain: "{ [i,j,k]: 0<=i<n and 0<=j<m and 0<=k<len }",
        instructions: "<> len = (int) fabs(a[i,j]) \n <> top, <> at = argmax(k, b[j+k], k) \n out[i,j] = fmax(top, -9) + at",
        shapes: |[n, m, _]| [vec![n, m], vec![m + 8], vec![n, m]],
        plain: |[n, m, _], a, b, out| {
            for (i, j) in pairs(n, m) {
                let terms = (0..a[[i, j]].abs() as usize).map(|k| (b[j + k], k as f32));
                let (top, at) =
                    terms.fold((-9.0, -1.0), |best, own| if own.0 >= best.0 { own } else { best });
                out[[i, j]] = top + at;
            }
        },
    },
];

/// A number picks a loop, modulo how many there are.
#[derive(Clone, Debug)]
enum Step {
    /// Splits one of the first loops, and tags the parts as work-groups and their work-items.
    Tile(usize, usize),
    /// Splits one of the first loops by a number, and tags the inner part.
    Strip(usize, usize, &'static str),
    Split(usize, usize),
    Tag(usize, &'static str),
    Order(usize, usize),
    /// Of `a` or `b`, over the inner parts whose bits are set.
    Prefetch(&'static str, u8),
    Fix(usize),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let (pick, size) = (|| 0usize..24, || 1usize..6);
    let tags = |tags: &'static [&'static str]| prop::sample::select(tags);
    let free = prop_oneof![
        (pick(), size()).prop_map(|(at, size)| Step::Split(at, size)),
        (pick(), tags(&["g.0", "g.2", "l.0", "l.2", "ilp", "unr", "seq"]))
            .prop_map(|(at, tag)| Step::Tag(at, tag)),
        (pick(), pick()).prop_map(|(a, b)| Step::Order(a, b)),
        (0usize..3).prop_map(Step::Fix),
    ];
    let each = |at: usize| {
        let strip = (1usize..4, tags(&["ilp", "unr"]))
            .prop_map(move |(size, tag)| Step::Strip(at, size, tag));
        let cut = prop_oneof![3 => size().prop_map(move |size| Step::Tile(at, size)), 1 => size().prop_map(move |size| Step::Split(at, size))];
        (prop::option::of(strip), prop::option::weighted(0.8, cut))
            .prop_map(|(a, b)| a.into_iter().chain(b).collect::<Vec<_>>())
    };
    let fetch =
        |name| prop::option::of(any::<u8>().prop_map(move |sweep| Step::Prefetch(name, sweep)));
    let some = || prop::collection::vec(free.clone(), 0..3);
    (some(), [each(0), each(1), each(2)], [fetch("a"), fetch("b")], some()).prop_map(
        |(before, each, fetches, after)| {
            before
                .into_iter()
                .chain(each.into_iter().flatten())
                .chain(fetches.into_iter().flatten())
                .chain(after)
                .collect()
        },
    )
}

/// The kernel after each of the steps that it accepts, and the sizes that are not fixed.
fn transform(
    device: &Device,
    subject: &Subject,
    sizes: [usize; 3],
    steps: &[Step],
) -> (LoopKernel, Vec<(&'static str, usize)>) {
    let mut kernel = super::parse(subject.domain, subject.instructions).target(device).unwrap();
    let mut loops: Vec<String> = subject.loops.iter().map(|&name| name.into()).collect();
    let is_size = |size: &(&str, usize)| {
        subject.domain.split(|c: char| !c.is_alphabetic()).any(|word| word == size.0)
    };
    let mut open: Vec<_> = ["n", "m", "l"].into_iter().zip(sizes).filter(is_size).collect();
    for step in steps {
        let name = |at: usize| loops[at % loops.len()].clone();
        let (next, tags) = match *step {
            Step::Tile(at, _) | Step::Strip(at, ..) if at >= subject.loops.len() => continue,
            Step::Tile(at, size) => (
                kernel.split_iname(&name(at), size),
                vec![format!("{}_outer:g.{at}", name(at)), format!("{}_inner:l.{at}", name(at))],
            ),
            Step::Strip(at, size, tag) => {
                (kernel.split_iname(&name(at), size), vec![format!("{}_inner:{tag}", name(at))])
            }
            Step::Split(at, size) => (kernel.split_iname(&name(at), size), vec![]),
            Step::Tag(at, tag) => (kernel.tag_inames(&format!("{}:{tag}", name(at))), vec![]),
            Step::Order(a, b) => {
                (kernel.prioritize_loops(&format!("{}, {}", name(a), name(b))), vec![])
            }
            Step::Prefetch(array, bits) => {
                let inner = loops[subject.loops.len()..]
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| (bits | bits >> 3) >> (at % 5) & 1 == 1);
                (
                    kernel.add_prefetch(
                        array,
                        &inner.map(|(_, name)| &name[..]).collect::<Vec<_>>().join(","),
                    ),
                    vec![],
                )
            }
            Step::Fix(at) => {
                let Some(&(size, value)) = open.get(at) else { continue };
                (
                    kernel
                        .fix_parameter(size, value)
                        .inspect(|_| open.retain(|other| other.0 != size)),
                    vec![],
                )
            }
        };
        let Ok(next) = next else { continue };
        kernel = tags.iter().fold(next, |kernel, tag| kernel.tag_inames(tag).unwrap_or(kernel));
        if let Step::Tile(at, _) | Step::Strip(at, ..) | Step::Split(at, _) = *step {
            let (whole, at) = (name(at), at % loops.len());
            loops[at] = format!("{whole}_outer");
            loops.push(format!("{whole}_inner"));
        }
    }
    (kernel, open)
}

fn check(device: &Device, subject: &Subject, sizes: [usize; 3], steps: &[Step]) -> Verdict {
    let filled = |(number, shape): (usize, &Vec<usize>)| {
        let mut next = 11 * number;
        Host::from_shape_simple_fn(IxDyn(shape), || {
            next = (next * 37 + 5) % 101;
            next as f32 / 7.0 - 6.0
        })
    };
    let arrays: Vec<Host> = (subject.shapes)(sizes).iter().enumerate().map(filled).collect();
    let mut want = arrays[2].clone();
    (subject.plain)(sizes, &arrays[0], &arrays[1], &mut want);
    for device in &Vec::from_iter(and_reference(device)) {
        let (kernel, open) = transform(device, subject, sizes, steps);
        let [a, b, mut out] = [0, 1, 2].map(|at| Array::from_ndarray(device, &arrays[at]).unwrap());
        let call = kernel.bind("a", &a).bind("b", &b).bind("out", &mut out);
        open.into_iter().fold(call, |call, (size, value)| call.bind(size, value)).run()?;
        let got = out.to_ndarray()?;
        if got != want {
            return Err(format!("{kernel:?} gives\n{got}\nwhere this is right:\n{want}").into());
        }
    }
    Ok(())
}

#[apply(check)]
fn every_accepted_schedule_gives_the_bits_of_plain_loops() {
    let size =
        || prop_oneof![1 => 0usize..2, 12 => 2..if max_elements() < 10_000 { 9usize } else { 24 }];
    let cases = (0..SUBJECTS.len(), [size(), size(), size()], steps());
    for_all(runner(80, 27), cases, |device, (subject, sizes, steps)| {
        let [n, m, l] = *sizes;
        let sizes = if LONG_SUMS.contains(subject) { [n % 3, m % 4, l] } else { *sizes };
        check(device, &SUBJECTS[*subject], sizes, steps)
    });
}

/// Builds a few kernels for `device`. One that the device refuses has still been offered to it.
pub fn sample(device: &Device) -> Verdict {
    for (subject, steps) in samples((0..SUBJECTS.len(), steps())).take(12) {
        match transform(device, &SUBJECTS[subject], [4; 3], &steps).0.source() {
            Ok(_) | Err(clarray::Error::Unsupported { .. }) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

#[apply(check)]
fn the_generated_schedules_have_every_kind_of_transformation() {
    let mut missing =
        vec![":g.", ":l.", ":ilp", ":unr", "add_prefetch", "prioritize_loops", "fix_parameter"];
    for (subject, steps) in samples((0..SUBJECTS.len(), steps())).take(300) {
        let kernel = format!("{:?}", transform(&reference(), &SUBJECTS[subject], [4; 3], &steps).0);
        missing.retain(|call| !kernel.contains(call));
        if missing.is_empty() {
            return;
        }
    }
    panic!("no schedule has {missing:?}");
}

#[apply(check)]
fn tiles_in_registers_and_in_local_memory_cope_with_ragged_edges() {
    use Step::*;
    let tiled =
        [Strip(0, 2, "ilp"), Tile(0, 2), Strip(1, 3, "ilp"), Tile(1, 3), Strip(2, 4, "unr")];
    let steps = [&tiled[..], &[Prefetch("a", 0xff), Prefetch("b", 0xff)]].concat();
    let device = clarray_conformance::subject::device();
    let short = [(0, [5, 10, 9]), (3, [11, 0, 0]), (2, [7, 11, 0]), (12, [5, 7, 6])];
    for (subject, sizes) in short.into_iter().chain(LONG_SUMS.map(|long| (long, [3, 4, 7]))) {
        check(&device, &SUBJECTS[subject], sizes, &steps).unwrap();
    }
    let source = transform(&device, &SUBJECTS[0], [1; 3], &steps).0.source().unwrap();
    let barriers = if device == reference() { 0 } else { 2 };
    assert_eq!(source.matches("barrier(").count(), barriers, "{source}");
}

#[apply(check)]
fn blocks_of_a_sum_end_in_the_same_places_however_its_loop_is_split() {
    let device = clarray_conformance::subject::device();
    // Tiles that divide a block, that are several blocks long, and that do neither.
    for size in [16, 2048, 700, 3] {
        let steps = [Step::Tile(0, 1), Step::Tile(1, 1), Step::Split(2, size)];
        check(&device, &SUBJECTS[LONG_SUMS.start], [1, 1, 220], &steps).unwrap();
    }
    check(&device, &SUBJECTS[LONG_SUMS.start + 1], [1, 2, 220], &[]).unwrap();
}

#[apply(check)]
fn a_loop_that_is_split_twice_is_proved_independent_whatever_the_factors() {
    let product = LoopKernel::parse("{ [i,j,k]: 0<=i,j,k<n }", "c[i,j] = sum(k, a[i,k] * b[k,j])");
    let product = product.unwrap();
    for (group, strip) in [(2, 2), (3, 5), (4, 4), (16, 4), (16, 8), (32, 2)] {
        let split = |kernel: LoopKernel, name: &str, axis: usize| {
            let tags = format!(
                "{name}_outer:g.{axis}, {name}_inner_outer:l.{axis}, {name}_inner_inner:ilp"
            );
            (kernel.split_iname(name, group * strip)?)
                .split_iname(&format!("{name}_inner"), strip)?
                .tag_inames(&tags)
        };
        let tiled = split(product.clone(), "i", 1).and_then(|kernel| split(kernel, "j", 0));
        assert!(tiled.is_ok(), "{group} by {strip}: {tiled:?}");
    }
}
