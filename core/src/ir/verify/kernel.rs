//! The check that a kernel's functions fit its streams and its pattern.

use super::function::{Check, Context, Verified, check_name, ensure};
use crate::dtype::{DType, Prim};
use crate::error::{Result, internal};
use crate::ir::{
    BinaryOp, DenseStep, Function, KernelIr, MOST_TRANSFORMS, Op, Pattern, Product, Reducer, Rows,
    Rule, Sorter, Stream, Transforms,
};

/// Checks a kernel.
pub fn verify(kernel: KernelIr) -> Result<Verified<KernelIr>> {
    match check_kernel(&kernel) {
        Ok(()) => Ok(Verified(kernel)),
        Err(fault) => Err(internal(format!("{fault} in\n{kernel}"))),
    }
}

fn check_kernel(kernel: &KernelIr) -> Check {
    ensure(kernel.streams.is_sorted_by_key(|s| s.is_output()), "an input follows an output")?;
    check_name(&kernel.name)?;
    let context = Context {
        uniforms: &kernel.uniforms,
        tables: &kernel.tables,
        arrays: &kernel.work_group().map(|group| group.arrays()).unwrap_or_default(),
        functions: &[],
        in_group: kernel.work_group().is_some(),
    };
    kernel.functions().try_for_each(|function| context.check(function))?;

    let fields = |output: bool| -> Vec<Prim> {
        let streams = kernel.streams.iter().filter(|s| s.is_output() == output);
        streams.flat_map(|s| s.dtype().prims()).collect()
    };
    check_streams(kernel)?;
    match &kernel.pattern {
        Pattern::Rows(rows) => return check_rows(kernel, rows, [fields(false), fields(true)]),
        Pattern::Product(it) => return check_product(kernel, it, [fields(false), fields(true)]),
        Pattern::Transforms(it) => {
            return check_transforms(kernel, it, [fields(false), fields(true)]);
        }
        Pattern::Dense(dense) => return check_dense(kernel, dense.step),
        Pattern::Sparse => return check_sparse(kernel),
        _ => {}
    }
    ensure(kernel.body.args == fields(false), "the body does not take the input streams")?;
    let last = match &kernel.pattern {
        Pattern::Map
        | Pattern::Rows(_)
        | Pattern::Product(_)
        | Pattern::Dense(_)
        | Pattern::Sparse
        | Pattern::Transforms(_) => &kernel.body,
        Pattern::Groups(_) => {
            ensure(kernel.streams.is_empty(), "a work-group has streams")?;
            &kernel.body
        }
        &Pattern::ScatterAdd(op) => return check_scatter_add(kernel, op),
        &Pattern::Sort(sorter) => return check_sorter(kernel, sorter),
        Pattern::Reduce(reducer) => {
            check_reducer(&kernel.body, reducer, false)?;
            &reducer.finish
        }
        Pattern::Scan(reducer) => {
            check_reducer(&kernel.body, reducer, true)?;
            &reducer.finish
        }
    };
    ensure(last.result_types() == fields(true), "the results do not fit the output streams")
}

fn check_streams(kernel: &KernelIr) -> Check {
    let stream = |at: usize| kernel.streams.get(at).copied();
    let is_twin = |(at, &twin): (usize, &usize)| twin <= at && stream(twin) == stream(at);
    let has_twins = kernel.twins.len() == kernel.streams.len();
    ensure(
        has_twins && kernel.twins.iter().enumerate().all(is_twin),
        "a stream is unlike its twin",
    )?;
    kernel.maps.iter().try_for_each(|map| {
        let moved = stream(map.stream).filter(|stream| !stream.is_output());
        let value = moved.ok_or("an index map moves no input")?.dtype().prims();
        let value = value.filter(|_| map.rule == Rule::Constant);
        let uniforms = Vec::from_iter([Prim::U64; 2].into_iter().chain(value));
        let fits =
            kernel.uniforms.get(map.uniforms..).is_some_and(|own| own.starts_with(&uniforms));
        if let Rule::Listed { table, is_wide } = map.rule {
            let size = kernel.tables.get(usize::from(table)).map(|table| table.dtype.size());
            ensure(size == Some(if is_wide { 8 } else { 4 }), "an index map lacks its table")?;
        }
        ensure(
            fits && stream(map.coordinate) == Some(Stream::Position),
            "an index map lacks a number",
        )
    })
}

fn check_rows(kernel: &KernelIr, rows: &Rows, [inputs, outputs]: [Vec<Prim>; 2]) -> Check {
    let (mut args, mut results) = (inputs.clone(), Vec::new());
    for stage in &rows.stages {
        let Reducer { neutral, combine, finish, .. } = &stage.reducer;
        let accumulator = neutral.result_types();
        let fits = stage.element.args == args
            && stage.element.result_types().starts_with(&accumulator)
            && neutral.args.is_empty()
            && combine.args == accumulator.repeat(2)
            && combine.result_types() == accumulator
            && finish.args == [&results[..], &accumulator].concat();
        ensure(fits, "the functions of a stage disagree")?;
        args.extend(finish.result_types().into_iter().chain(stage.kept()));
        results.extend(finish.result_types());
    }
    let takes_them = kernel.body.args == args && rows.per_row.args == [inputs, results].concat();
    ensure(takes_them, "a function does not take what the stages give")?;
    ensure(
        kernel.functions().all(|function| !function.has(Op::is_effect)),
        "a stage has an effect",
    )?;
    let given = [kernel.body.result_types(), rows.per_row.result_types()].concat();
    ensure(given == outputs, "the results do not fit the output streams")
}

fn check_product(kernel: &KernelIr, product: &Product, [inputs, outputs]: [Vec<Prim>; 2]) -> Check {
    use Prim::{F32, F64, U32, U64};
    let sum = product.factors[0].result_types();
    let is_factor = |factor: &Function| factor.args == inputs && factor.result_types() == sum;
    let is_number = matches!(sum[..], [F32 | F64 | U32 | U64] | [F32, F32] | [F64, F64]);
    ensure(
        is_number && product.factors.iter().all(is_factor),
        "the factors are not alike numbers",
    )?;
    ensure(kernel.body.args == [inputs, sum].concat(), "the body does not take the sum")?;
    ensure(kernel.body.result_types() == outputs, "the results do not fit the output streams")
}

fn check_transforms(
    kernel: &KernelIr,
    all: &Transforms,
    [inputs, outputs]: [Vec<Prim>; 2],
) -> Check {
    let ty = match kernel.tables.get(all.table).map(|table| (table.dtype, table.written)) {
        Some((DType::Prim(ty), false)) if ty.is_float() => ty,
        _ => return Err("a transform has no twiddles".into()),
    };
    let is_word = |&at: &usize| kernel.uniforms.get(at) == Some(&Prim::U64);
    let has_numbers = (1..=MOST_TRANSFORMS).contains(&all.inputs.len())
        && all.counts.len() == all.inputs.len() + 1
        && all.counts.iter().chain([&all.radices]).chain(&all.shift).all(is_word);
    ensure(has_numbers, "a transform lacks a number")?;
    all.inputs.iter().chain([&kernel.body]).enumerate().try_for_each(|(boundary, function)| {
        let element = vec![ty; all.line(boundary).fields()];
        let taken = if boundary == 0 { &[][..] } else { &element };
        let given = if boundary == all.inputs.len() { &outputs } else { &element };
        let fits = function.args == [&inputs, taken].concat() && function.result_types() == *given;
        ensure(fits, "a function does not fit the transforms beside it")
    })
}

fn check_dense(kernel: &KernelIr, step: DenseStep) -> Check {
    let dtype = kernel.streams.first().ok_or("a step has no matrix")?.dtype();
    let [inputs, outputs] = step.operands();
    let streams =
        [vec![Stream::Input(dtype); inputs], vec![Stream::Output(dtype); outputs]].concat();
    let fits = kernel.streams == streams
        && kernel.uniforms == vec![Prim::U64; 3 + 2 * streams.len()]
        && !dtype.is_struct()
        && dtype.part().is_float();
    ensure(fits, "a step of a factorisation has other operands")
}

fn check_sparse(kernel: &KernelIr) -> Check {
    let dtype = kernel.streams.last().ok_or("a product has no result")?.dtype();
    let (index, number) = (Stream::Input(DType::Prim(Prim::U32)), Stream::Input(dtype));
    let fits = kernel.streams == [index, index, number, number, Stream::Output(dtype)]
        && kernel.uniforms == [Prim::U64; 3]
        && !dtype.is_struct()
        && dtype.part().is_float();
    ensure(fits, "a sparse product has other operands")
}

fn check_scatter_add(kernel: &KernelIr, op: BinaryOp) -> Check {
    let bins = match kernel.tables.first().map(|table| (table.dtype, table.written)) {
        Some((DType::Prim(bins), true)) if bins.is_integer() => bins,
        _ => return Err("a scatter-add has no table of integers to add to".into()),
    };
    ensure(
        op == BinaryOp::Add || (op, bins) == (BinaryOp::Max, Prim::U32),
        "a scatter-add cannot do that",
    )?;
    let fits = matches!(&kernel.body.result_types()[..], [Prim::U64, values @ ..]
        if !values.is_empty() && values.iter().all(|&ty| ty == bins));
    ensure(fits, "the results are not a position and numbers")?;
    let has_output = kernel.streams.iter().any(|stream| stream.is_output());
    ensure(
        !has_output && !kernel.body.has(|op| op.table() == Some(0)),
        "a scatter-add does more than add",
    )
}

fn check_sorter(kernel: &KernelIr, sorter: Sorter) -> Check {
    let word = kernel.uniforms.get(sorter.last).ok_or("a sort has no last element")?.unsigned();
    let output = if sorter.positions.is_some() { DType::INDEX } else { DType::Prim(word) };
    let fits = kernel.streams == [Stream::Input(DType::Prim(word)), Stream::Output(output)]
        && kernel.uniforms[sorter.last] == word
        && kernel.body.result_types() == [word]
        && matches!(sorter.positions, None | Some(Prim::U32 | Prim::U64))
        && !kernel.body.has(|op: Op| !op.is_pure() || op.table().is_some());
    ensure(fits, "a sort's key is no plain function of a word")
}

fn check_reducer(body: &Function, reducer: &Reducer, is_scan: bool) -> Check {
    let Reducer { neutral, combine, finish, locates, .. } = reducer;
    let accumulator = neutral.result_types();
    let more = if is_scan { [&accumulator[..], &body.args].concat() } else { Vec::new() };
    let fits = !accumulator.is_empty()
        && neutral.args.is_empty()
        && body.result_types() == accumulator
        && combine.args == accumulator.repeat(2)
        && combine.result_types() == accumulator
        && finish.args == [&accumulator[..], &more].concat();
    ensure(fits, "the functions disagree about the accumulator")?;
    // A backend calls each of them as often as it likes.
    let writes = |op: Op| matches!(op, Op::Store(_)) || op.is_atomic();
    let mut repeated = [body, neutral, combine].into_iter().chain((!is_scan).then_some(finish));
    let is_pure = repeated.all(|function| !function.has(writes));
    ensure(is_pure, "a reduction writes to a table")?;
    let located = matches!(
        (locates, &accumulator[..]),
        (Some(BinaryOp::Min | BinaryOp::Max), [_, Prim::U64])
    );
    ensure(locates.is_none() || located, "the accumulator is not a value and its position")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Scope, UnaryOp, Value};

    fn square_root() -> KernelIr {
        let builder = Builder::default();
        let result = builder.arg(Prim::F32).unary(UnaryOp::Sqrt);
        let float = DType::Prim(Prim::F32);
        KernelIr {
            name: "root".into(),
            streams: vec![Stream::Input(float), Stream::Output(float)],
            twins: vec![0, 1],
            maps: vec![],
            uniforms: vec![],
            tables: vec![],
            body: builder.finish(&[result]),
            pattern: Pattern::Map,
        }
    }

    fn fault_after(damage: impl FnOnce(&mut KernelIr)) -> String {
        let mut kernel = square_root();
        damage(&mut kernel);
        verify(kernel).unwrap_err().to_string()
    }

    #[test]
    fn a_well_typed_kernel_passes() {
        assert!(verify(square_root()).is_ok());
    }

    #[test]
    fn each_kind_of_damage_is_named() {
        let named = |fault: String, text: &str| assert!(fault.contains(text), "{fault}");
        named(fault_after(|k| k.body.code[1].op = Op::Unary(UnaryOp::Not)), "types do not fit");
        named(fault_after(|k| k.body.code[1].args[0] = Value(1)), "no value yet");
        named(fault_after(|k| k.body.code[0].op = Op::Uniform(0)), "types do not fit");
        named(fault_after(|k| k.body.results[0] = Value(9)), "a result has no value");
        named(fault_after(|k| k.streams[0] = Stream::Position), "input streams");
        named(fault_after(|k| k.streams[1] = Stream::Output(DType::BOOL)), "output streams");
        named(fault_after(|k| k.streams.reverse()), "an input follows an output");
        named(fault_after(|k| k.name = "a b".into()), "not an identifier");
    }

    #[test]
    fn scopes_must_nest_and_keep_their_values_in() {
        let builder = Builder::default();
        let x = builder.arg(Prim::F32);
        let root = builder.variable(x);
        builder.when(x.is_finite(), || root.set(x.sqrt()));
        let body = builder.finish(&[root.get()]);
        let at = |op| body.code.iter().position(|inst| inst.op == op).unwrap();
        let fault_after = |damage: &dyn Fn(&mut Function)| {
            let mut body = body.clone();
            damage(&mut body);
            verify(KernelIr { body, ..square_root() }).err().map(|error| error.to_string())
        };
        let named = |fault: Option<String>, text| assert!(fault.unwrap().contains(text));
        assert!(fault_after(&|_| ()).is_none());
        let inner = Value(at(Op::Unary(UnaryOp::Sqrt)));
        named(fault_after(&|f| f.results[0] = inner), "a result has no value");
        named(fault_after(&|f| f.code[at(Op::End)].op = Op::Else), "has no end");
        named(fault_after(&|f| f.code[at(Op::Get)].args[0] = inner), "no longer");
        named(fault_after(&|f| f.code[at(Op::Get)].args[0] = Value(0)), "wrong kind");
        let unopened =
            |f: &mut Function| f.code[at(Op::Open(Scope::If))].op = Op::Variable { is_cold: false };
        named(fault_after(&unopened), "no scope is open");
    }
}
