//! Prints the IR's scalar functions: `element`, and for a reduction `combine` and `finish`.

use clarray_core::backend::FaultLog;
use clarray_core::dtype::Prim;
use clarray_core::ir::{Function, KernelIr, Op, TableField, Value};

use super::c_type;
use super::operations::{Operations, literal};
use super::parameters::environment;
use super::streams::field_index;
use super::writer::Writer;
use crate::quirks::{Driver, members, passed_as};

pub fn write_all(out: &mut Writer, ir: &KernelIr, driver: Driver) {
    let mut printer = Printer { ir, operations: Operations::new(driver), out: Writer::default() };
    let fields = ir.body.results.len();
    printer.record("result_t", &ir.body.result_types());
    let args = ir.body.args.iter().enumerate().map(|(i, &ty)| format!("{} x{i}", c_type(ty)));
    printer.function("element", "result_t", &ir.body, args.collect(), |arg| format!("x{arg}"));
    if let Some(reducer) = &ir.reducer {
        let neutral: Vec<String> = reducer.neutral.iter().map(|&value| literal(value)).collect();
        emit!(printer.out, "\nstatic inline result_t neutral(void) {{");
        printer.give("result_t", &ir.body.result_types(), &neutral);
        emit!(printer.out, "}}");
        let field = |arg: usize| format!("{}.field{}", ["a", "b"][arg / fields], arg % fields);
        let both = vec!["result_t a".into(), "result_t b".into()];
        printer.function("combine", "result_t", &reducer.combine, both, field);
        printer.record("output_t", &reducer.finish.result_types());
        printer.function("finish", "output_t", &reducer.finish, vec!["result_t a".into()], field);
    }
    printer.operations.helpers().iter().for_each(|helper| emit!(out, "\n{helper}"));
    out.verbatim(&printer.out.finish());
}

/// The names, or else the declarations, of what a function uses besides its arguments.
fn captures(ir: &KernelIr, function: &Function, declare: bool) -> Vec<String> {
    let is_body = std::ptr::eq(function, &ir.body);
    let reads = |uniform| function.code.iter().any(|inst| inst.op == Op::Uniform(uniform));
    let used = |i: usize| if i < ir.uniforms.len() { reads(i) } else { is_body };
    let all = environment(ir).into_iter().enumerate().filter(|(i, _)| used(*i));
    all.map(|(_, p)| if declare { p.declaration } else { p.name }).collect()
}

/// A call of one of the kernel's functions.
pub fn call(ir: &KernelIr, name: &str, function: &Function, args: &[String]) -> String {
    format!("{name}({})", [args, &captures(ir, function, false)].concat().join(", "))
}

struct Printer<'a> {
    ir: &'a KernelIr,
    operations: Operations,
    out: Writer,
}

impl Printer<'_> {
    fn record(&mut self, name: &str, fields: &[Prim]) {
        if !fields.is_empty() {
            let declare = |(field, ty)| format!("{} field{field};", c_type(ty));
            let members: Vec<String> = members(fields).into_iter().map(declare).collect();
            emit!(self.out, "\ntypedef struct {{ {} }} {name};", members.join(" "));
        }
    }

    /// Returns a record whose fields have these types and values.
    fn give(&mut self, record: &str, fields: &[Prim], values: &[String]) {
        let value = |(field, _): (usize, Prim)| values.get(field).map_or("0", String::as_str);
        let values: Vec<&str> = members(fields).into_iter().map(value).collect();
        emit!(self.out, "const {record} result = {{{}}};\nreturn result;", values.join(", "));
    }

    fn function(
        &mut self,
        name: &str,
        record: &str,
        function: &Function,
        mut parameters: Vec<String>,
        arg: impl Fn(usize) -> String,
    ) {
        parameters.extend(captures(self.ir, function, true));
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        let returns = if function.results.is_empty() { "void" } else { record };
        emit!(self.out, "\nstatic inline {returns} {name}({parameters}) {{");
        let operand = |value: &Value| match function.code[value.0].op {
            Op::Const(value) => literal(value),
            Op::Arg(number) => arg(number),
            Op::Uniform(number) => match function.ty(*value) {
                ty if passed_as(ty) == ty => format!("scalar{number}"),
                ty => format!("({})scalar{number}", c_type(ty)),
            },
            _ => value.to_string(),
        };
        for (number, inst) in function.code.iter().enumerate().filter(|(_, i)| !i.args.is_empty()) {
            let args: Vec<String> = inst.args.iter().map(operand).collect();
            let (ty, value) = (c_type(inst.ty), Value(number));
            match inst.op {
                Op::Load(at) => {
                    let (inside, element) = self.table(at, &args[0]);
                    emit!(self.out, "const {ty} {value} = {inside} ? {element} : ({ty})0;");
                }
                Op::Store(at) => {
                    let (inside, element) = self.table(at, &args[0]);
                    emit!(self.out, "if ({inside}) {element} = {};", args[1]);
                }
                Op::Fault => self.fault(function.ty(inst.args[1]), &args),
                op => {
                    let operands = function.ty(inst.args[usize::from(op == Op::Select)]);
                    let expression = self.operations.expression(op, operands, &args);
                    emit!(self.out, "const {ty} {value} = {expression};");
                }
            }
        }
        if !function.results.is_empty() {
            let results: Vec<String> = function.results.iter().map(operand).collect();
            self.give(record, &function.result_types(), &results);
        }
        emit!(self.out, "}}");
    }

    /// The test that a table has a position, and the field of the element there.
    fn table(&self, TableField { table, field }: TableField, position: &str) -> (String, String) {
        let index = field_index(self.ir.tables[table].dtype, position, field);
        (format!("{position} < table{table}_len"), format!("table{table}[{index}]"))
    }

    fn fault(&mut self, ty: Prim, args: &[String]) {
        let kind = if ty.is_signed() { FaultLog::SIGNED_INDEX } else { FaultLog::UNSIGNED_INDEX };
        let [outside, index, len] = args else { unreachable!("a fault has three operands") };
        emit!(
            self.out,
            "if ({outside} && atomic_cmpxchg(faults, 0u, {kind}u) == 0u) {{
                ((global ulong *)faults)[1] = (ulong){index};
                ((global ulong *)faults)[2] = {len};
            }}"
        );
    }
}
