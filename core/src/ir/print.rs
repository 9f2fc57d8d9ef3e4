//! The IR as text, for logs and error messages.

use std::fmt;

use super::function::{Fault, Function, Op, Scope, Value};
use super::kernel::{KernelIr, Pattern, Reducer};

fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Op::Const(literal) => write!(f, "{literal}"),
            Op::Arg(arg) => write!(f, "arg{arg}"),
            Op::Uniform(uniform) => write!(f, "uniform{uniform}"),
            Op::Unary(op) => f.write_str(op.name()),
            Op::Binary(op) => f.write_str(op.name()),
            Op::MulAdd => f.write_str("mul_add"),
            Op::Powi => f.write_str("powi"),
            Op::Select => f.write_str("select"),
            Op::Cast(_) => f.write_str("cast"),
            Op::Bitcast(_) => f.write_str("bitcast"),
            Op::Random(_) => f.write_str("random"),
            Op::Load(at) => write!(f, "load table{}.{}", at.table, at.field),
            Op::Store(at) => write!(f, "store table{}.{}", at.table, at.field),
            Op::Fetch(at) => write!(f, "fetch table{}.{}", at.table, at.field),
            Op::CompareAndSwap(at) => write!(f, "compare_and_swap table{}.{}", at.table, at.field),
            Op::Atomic(op, at) => write!(f, "atomic_{} table{}.{}", op.name(), at.table, at.field),
            Op::Fault(Fault::Index) => f.write_str("fault"),
            Op::Fault(Fault::Bounds) => f.write_str("long_loop"),
            Op::Fault(Fault::Exponent) => f.write_str("negative_exponent"),
            Op::Fault(Fault::Iterations) => f.write_str("overrun"),
            Op::Fault(Fault::Parameter) => f.write_str("bad_parameter"),
            Op::Fault(Fault::Singular) => f.write_str("singular"),
            Op::Fault(Fault::Indefinite) => f.write_str("indefinite"),
            Op::Faulted => f.write_str("faulted"),
            Op::Group(op) => op.fmt(f),
            Op::Variable { .. } => f.write_str("variable"),
            Op::Get => f.write_str("get"),
            Op::Set => f.write_str("set"),
            Op::Open(Scope::If) => f.write_str("if"),
            Op::Open(Scope::Loop) => f.write_str("loop"),
            Op::Open(Scope::Block) => f.write_str("block"),
            Op::Open(Scope::Range(_)) => f.write_str("range"),
            Op::Else => f.write_str("else"),
            Op::End => f.write_str("end"),
            Op::Exit => f.write_str("exit"),
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "({})", list(&self.args))?;
        let mut depth: usize = 1;
        for (number, inst) in self.code.iter().enumerate() {
            depth = depth.saturating_sub(matches!(inst.op, Op::Else | Op::End).into());
            write!(f, "{:1$}", "", 4 * depth)?;
            depth += usize::from(matches!(inst.op, Op::Open(_) | Op::Else));
            let call = format!("{} {}", inst.op, list(&inst.args));
            writeln!(f, "{}: {} = {}", Value(number), inst.ty, call.trim_end())?;
        }
        writeln!(f, "    return {}", list(&self.results))
    }
}

impl fmt::Display for Reducer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "neutral{}combine{}finish{}", self.neutral, self.combine, self.finish)
    }
}

impl fmt::Display for KernelIr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.body)?;
        self.maps.iter().try_for_each(|map| writeln!(f, "{map:?}"))?;
        if let Some(reducer) = self.reducer() {
            reducer.fmt(f)?;
        }
        if let Pattern::Rows(rows) = &self.pattern {
            for (number, stage) in rows.stages.iter().enumerate() {
                write!(f, "stage{number}{}{}", stage.element, stage.reducer)?;
            }
            write!(f, "per_row{}", rows.per_row)?;
        }
        match &self.pattern {
            Pattern::Product(it) => write!(f, "left{}right{}", it.factors[0], it.factors[1]),
            Pattern::Transforms(it) => it.inputs.iter().try_for_each(|it| write!(f, "input{it}")),
            Pattern::Sparse => writeln!(f, "sparse product"),
            Pattern::Dense(dense) => writeln!(f, "{:?}", dense.step),
            _ => Ok(()),
        }
    }
}
