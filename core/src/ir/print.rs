//! The IR as text, for logs and error messages.

use std::fmt;

use super::{Function, KernelIr, Op, Value};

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
            Op::Load(at) => write!(f, "load table{}.{}", at.table, at.field),
            Op::Store(at) => write!(f, "store table{}.{}", at.table, at.field),
            Op::Fault => f.write_str("fault"),
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "({})", list(&self.args))?;
        for (number, inst) in self.code.iter().enumerate() {
            let call = format!("{} {}", inst.op, list(&inst.args));
            writeln!(f, "    {}: {} = {}", Value(number), inst.ty, call.trim_end())?;
        }
        writeln!(f, "    return {}", list(&self.results))
    }
}

impl fmt::Display for KernelIr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.body)?;
        if let Some(reducer) = &self.reducer {
            writeln!(f, "neutral({})", list(&reducer.neutral))?;
            write!(f, "combine{}finish{}", reducer.combine, reducer.finish)?;
        }
        Ok(())
    }
}
