//! Sums of products of operands whose axes have labels, taken two at a time.

use clarray_core::engine::product::{Factor, product};
use clarray_core::error::Result;
use clarray_core::lower::Fold;

use crate::tensor::Tensor;

/// How many times smaller than an operand a result must be, if it is sooner transposed than that is read out of order.
const SHRINKS: f64 = 4.0;

/// An operand with a different label on each axis. A label has one length wherever it stands.
#[derive(Clone)]
pub struct Labelled {
    pub tensor: Tensor,
    pub labels: Vec<usize>,
}

impl Labelled {
    fn axis_of(&self, label: usize) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    fn has(&self, label: usize) -> bool {
        self.labels.contains(&label)
    }

    /// The view whose axes have these labels, with length 1 for those that it lacks.
    #[track_caller]
    fn aligned(&self, labels: &[usize]) -> Tensor {
        let axes = labels.iter().map(|&label| self.axis_of(label).unwrap_or(self.labels.len()));
        self.tensor.view(|all| all.with_axis(self.labels.len(), 1).select_axes(axes))
    }

    /// Summed over the labels that are not needed.
    fn keeping(self, is_needed: &dyn Fn(usize) -> bool) -> Result<Labelled> {
        let (rank, dtype) = (self.labels.len(), self.tensor.0.dtype);
        let backs = Vec::from_iter((1..=rank).filter(|back| !is_needed(self.labels[rank - back])));
        if backs.is_empty() {
            return Ok(self);
        }
        let tensor = self.tensor.reduce(Fold::Sum, &backs, false)?.cast(dtype);
        Ok(Labelled {
            tensor,
            labels: self.labels.into_iter().filter(|&it| is_needed(it)).collect(),
        })
    }

    /// The factor whose terms run over some labels, for a result that has others.
    fn factor(&self, terms: &[usize], result: &[usize]) -> Result<Factor> {
        let own =
            Vec::from_iter(self.labels.iter().copied().filter(|label| !terms.contains(label)));
        let aligned = self.aligned(&[&own, terms].concat());
        let (outer, inner) = aligned.shape().split_at(own.len());
        let merged = aligned.reshape(&[outer, &[inner.iter().product()]].concat())?;
        let axes = result.iter().map(|label| own.iter().position(|it| it == label)).collect();
        Ok(Factor { graph: merged.0, terms: own.len(), axes })
    }
}

/// The contraction of two operands to these labels, in this order or a quicker one.
fn pair(a: Labelled, b: Labelled, mut labels: Vec<usize>, lens: &[usize]) -> Result<Labelled> {
    let a = a.keeping(&|label| b.has(label) || labels.contains(&label))?;
    let b = b.keeping(&|label| a.has(label) || labels.contains(&label))?;
    // The operand with more axes is mostly the larger, and in its own order it needs no copy. Lengths have no say, so that
    // a sum has the same bits in any batch.
    let leading = if b.labels.len() > a.labels.len() { &b } else { &a };
    let terms = Vec::from_iter(leading.labels.iter().copied().filter(|it| !labels.contains(it)));
    if terms.is_empty() || labels.iter().all(|&label| a.has(label) && b.has(label)) {
        let all = [&labels[..], &terms].concat();
        let products = Labelled { tensor: &a.aligned(&all) * &b.aligned(&all), labels: all };
        return products.keeping(&|label| labels.contains(&label));
    }
    let (large, small) =
        if b.tensor.0.layout.len() > a.tensor.0.layout.len() { (&b, &a) } else { (&a, &b) };
    let outputs: f64 = labels.iter().map(|&label| lens[label] as f64).product();
    if outputs * SHRINKS <= large.tensor.0.layout.len() as f64 {
        let mut own = large.labels.iter().filter(|&&label| !small.has(label));
        for label in labels.iter_mut().filter(|label| !small.has(**label)) {
            *label = *own.next().expect("the result has each");
        }
    }
    // A product stores along the axis that only its right operand has.
    let is_reversed =
        labels.last().is_some_and(|&it| !b.has(it)) && labels.iter().any(|&it| !a.has(it));
    let [left, right] = if is_reversed { [b, a] } else { [a, b] };
    let shape = Vec::from_iter(labels.iter().map(|&label| lens[label]));
    let factors = [left.factor(&terms, &labels)?, right.factor(&terms, &labels)?];
    Ok(Labelled { tensor: Tensor(product(factors, &shape)?), labels })
}

/// The sum, over every label that is not in the result, of the product of some operands. `lens` has the
/// length of each label.
///
/// It always takes the two operands whose contraction saves the most elements, and of those the cheapest.
pub fn contract(mut operands: Vec<Labelled>, result: &[usize], lens: &[usize]) -> Result<Tensor> {
    let size = |labels: &[usize]| labels.iter().map(|&label| lens[label] as f64).product::<f64>();
    while operands.len() > 1 {
        let mut uses = vec![0; lens.len()];
        operands.iter().flat_map(|it| &it.labels).chain(result).for_each(|&label| uses[label] += 1);
        let candidate = |[first, second]: [usize; 2]| {
            let (a, b) = (&operands[first], &operands[second]);
            let (shared, own): (Vec<usize>, Vec<usize>) =
                a.labels.iter().partition(|&&label| b.has(label));
            let is_apart = shared.is_empty();
            let all =
                [shared, own, b.labels.iter().copied().filter(|&label| !a.has(label)).collect()]
                    .concat();
            let is_needed = |&label: &usize| {
                uses[label] > usize::from(a.has(label)) + usize::from(b.has(label))
            };
            let kept = Vec::from_iter(all.iter().copied().filter(is_needed));
            let growth = size(&kept) - size(&a.labels) - size(&b.labels);
            ((is_apart, growth, size(&all)), [first, second], kept)
        };
        let pairs =
            (1..operands.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let best =
            pairs.map(candidate).reduce(|best, next| if next.0 < best.0 { next } else { best });
        let (_, [first, second], kept) = best.expect("there are two");
        let (b, a) = (operands.remove(second), operands.remove(first));
        let labels = if operands.is_empty() { result.to_vec() } else { kept };
        operands.insert(first, pair(a, b, labels, lens)?);
    }
    let last = operands.remove(0).keeping(&|label| result.contains(&label))?;
    Ok(if last.labels == result { last.tensor } else { last.aligned(result) })
}
