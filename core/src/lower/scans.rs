//! The kinds of scan, each as an accumulator and what an element does with the one before it.

use super::fields::Values;
use super::reducers::{accumulator, is_exact};
use super::steps::Steps;
use super::{Fold, Scan, products};
use crate::dtype::{Literal, Prim};
use crate::ir::{Builder, Function, Op, Reducer, TableField, Val};

/// The part of a kernel that computes a scan's roots, for each function that needs them.
struct Roots {
    function: Function,
    /// The number of fields in each root.
    sizes: Vec<usize>,
    tables: Vec<usize>,
}

impl Roots {
    /// Adds the streams' fields to a function's arguments, and gives each root's fields.
    fn emit<'b>(&self, builder: &'b Builder) -> Vec<Values<'b>> {
        let args = accumulator(builder, &self.function.args);
        let mut fields = builder.inline(&self.function, &args, &self.tables).into_iter();
        self.sizes.iter().map(|&size| fields.by_ref().take(size).collect()).collect()
    }
}

impl Scan {
    /// The function that gives an element's accumulator, and the functions that scan those.
    pub(super) fn lower(self, steps: &Steps<'_>) -> (Function, Reducer) {
        let (builder, (function, sizes)) = (&Builder::default(), steps.function(&steps.roots));
        let roots = Roots { function, sizes, tables: (0..steps.tables.len()).collect() };
        let own = roots.emit(builder);
        let (fold, exclusive, segmented) = match self {
            Scan::Running { fold, exclusive, segmented } => (fold, exclusive, segmented),
            Scan::Compact(ty) => {
                let reducer = compact(&roots, ty, steps.numbers[steps.roots[3]]);
                return (builder.finish(&[own[0][0].cast(ty)]), reducer);
            }
        };

        let is_scaled = fold == Fold::Product && own[0][0].ty().is_float();
        let mut item = if is_scaled { products::item(&own[0], Prim::I32) } else { own[0].clone() };
        let types: Vec<Prim> = item.iter().map(|field| field.ty()).collect();
        let [neutral, combine] = match steps.roots[..] {
            [.., neutral, combine] if fold == Fold::Custom => {
                [neutral, combine].map(|step| steps.deferred(step))
            }
            _ => built_in(fold, &types),
        };
        let finish = finish(&types, segmented, &roots, |builder, before, after, own| {
            let mut sums = if exclusive { before } else { after }.to_vec();
            if exclusive && segmented {
                sums = select(own[1][0], &builder.inline(&neutral, &[], &roots.tables), &sums);
            }
            if is_scaled {
                return products::finish(&sums);
            }
            // As in `sum`, no elements give 0.0 and not -0.0.
            let is_signed_zero = exclusive && fold == Fold::Sum && types[0].is_float();
            sums.into_iter().map(|sum| if is_signed_zero { sum + 0.0 } else { sum }).collect()
        });
        let is_exact = is_exact(&combine);
        let mut monoid = [neutral, combine];
        if segmented {
            item.push(own[1][0]);
            monoid = with_restarts(&monoid, &roots.tables);
        }
        let [neutral, combine] = monoid;
        (builder.finish(&item), Reducer::new([neutral, combine, finish], is_exact))
    }
}

/// A scan's last function, from what `give` makes of the two accumulators and of the roots.
/// It does not see the flag that follows an accumulator if the scan is `segmented`.
fn finish(
    types: &[Prim],
    segmented: bool,
    roots: &Roots,
    give: impl for<'b> FnOnce(&'b Builder, &[Val<'b>], &[Val<'b>], &[Values<'b>]) -> Values<'b>,
) -> Function {
    let builder = Builder::default();
    let [before, after] = [(); 2].map(|()| {
        let fields = accumulator(&builder, types);
        if segmented {
            builder.arg(Prim::Bool);
        }
        fields
    });
    builder.finish(&give(&builder, &before, &after, &roots.emit(&builder)))
}

fn compact(roots: &Roots, counter: Prim, table: usize) -> Reducer {
    let [neutral, combine] = built_in(Fold::Sum, &[counter]);
    let finish = finish(&[counter], false, roots, |builder, before, _, own| {
        let chosen = before[0].cast(Prim::U64);
        let position = own[0][0].select(chosen, own[2][0] - chosen);
        for (field, &value) in own[1].iter().enumerate() {
            builder.emit(Op::Store(TableField { table, field }), &[position, value], Prim::Bool);
        }
        Vec::new()
    });
    Reducer::new([neutral, combine, finish], true)
}

/// The neutral value of a fold, and its way to combine two.
fn built_in(fold: Fold, types: &[Prim]) -> [Function; 2] {
    let builder = Builder::default();
    // Adding 0.0 would lose the sign of a first element that is -0.0.
    let neutral = match fold {
        Fold::Sum => types.iter().map(|&ty| Literal::of(ty, -0.0)).collect(),
        _ => fold.neutral(types),
    };
    let neutral: Values<'_> = neutral.into_iter().map(|field| builder.literal(field)).collect();
    let neutral = builder.finish(&neutral);
    let (a, b) = (accumulator(&builder, types), accumulator(&builder, types));
    [neutral, builder.finish(&fold.combine(&a, &b))]
}

/// The same operation on accumulators with a flag, which says that a segment starts among their
/// elements, and so that nothing earlier counts.
fn with_restarts([neutral, combine]: &[Function; 2], tables: &[usize]) -> [Function; 2] {
    let (builder, types) = (Builder::default(), neutral.result_types());
    let mut nothing = builder.inline(neutral, &[], tables);
    nothing.push(builder.literal(Literal::lowest(Prim::Bool)));
    let neutral = builder.finish(&nothing);

    let [(a, a_starts), (b, b_starts)] =
        [(); 2].map(|()| (accumulator(&builder, &types), builder.arg(Prim::Bool)));
    let mut both = select(b_starts, &b, &builder.inline(combine, &[&a[..], &b].concat(), tables));
    both.push(a_starts | b_starts);
    [neutral, builder.finish(&both)]
}

fn select<'b>(condition: Val<'b>, a: &[Val<'b>], b: &[Val<'b>]) -> Values<'b> {
    a.iter().zip(b).map(|(&a, &b)| condition.select(a, b)).collect()
}
