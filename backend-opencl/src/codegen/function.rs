//! Prints the IR's scalar functions: `element`, and a reduction's `neutral`, `combine` and `finish`.

use clarray_core::backend::FaultLog;
use clarray_core::dtype::Prim;
use clarray_core::ir::{Function, KernelIr, Op, Pattern, Scope, TableField, Value};

use super::c_type;
use super::operations::{Operations, literal};
use super::parameters::environment;
use super::records::field_of;
use super::writer::Writer;
use crate::discover::Description;
use crate::quirks::{members, passed_as};
use crate::schedule::Design;

pub fn write_all(out: &mut Writer, ir: &KernelIr, design: Option<&Design>, device: &Description) {
    let mut printer = Printer { ir, operations: Operations::new(device), out: Writer::default() };
    let fields = ir.body.results.len();
    printer.record("result_t", &ir.body.result_types());
    let args = ir.body.args.iter().enumerate().map(|(i, &ty)| format!("{} x{i}", c_type(ty)));
    printer
        .function("element", "result_t", &ir.body, args.clone().collect(), |arg| format!("x{arg}"));
    if let Some(reducer) = ir.reducer() {
        let field = |arg: usize| match ["a", "b"].get(arg / fields) {
            Some(accumulator) => format!("{accumulator}.field{}", arg % fields),
            None => format!("x{}", arg - 2 * fields),
        };
        printer.with_captures("neutral", &reducer.neutral, &[], field);
        printer.with_captures("combine", &reducer.combine, &["a", "b"], field);
        printer.record("output_t", &reducer.finish.result_types());
        let mut parameters = vec!["result_t a".into()];
        if ir.is_scan() {
            parameters.extend(["result_t b".into()].into_iter().chain(args));
        }
        printer.function("finish", "output_t", &reducer.finish, parameters, field);
    }
    if let (&Pattern::Tally(op), Some(design)) = (&ir.pattern, design) {
        super::tally::write_helpers(&mut printer.out, &mut printer.operations, (ir, op), design);
    }
    printer.operations.helpers().iter().for_each(|helper| emit!(out, "\n{helper}"));
    out.verbatim(&printer.out.finish());
}

/// The names, or else the declarations, of what a function uses besides its arguments.
fn captures(ir: &KernelIr, function: &Function, declare: bool) -> Vec<String> {
    let all = environment(ir).into_iter().filter(|p| function.has(|op| p.is_used_by(op)));
    all.map(|p| if declare { p.declaration } else { p.name }).collect()
}

/// The names that a kernel uses by calling `neutral` and `combine`.
pub fn implied_names(ir: &KernelIr) -> Vec<String> {
    let functions =
        ir.reducer().into_iter().flat_map(|reducer| [&reducer.neutral, &reducer.combine]);
    functions.flat_map(|function| captures(ir, function, false)).collect()
}

/// A call of one of the kernel's functions.
pub fn call(ir: &KernelIr, name: &str, function: &Function, args: &[String]) -> String {
    format!("{name}({})", [args, &captures(ir, function, false)].concat().join(", "))
}

/// For each instruction, whether anything uses its value.
pub fn read_values(function: &Function) -> Vec<bool> {
    let mut is_read = vec![false; function.code.len()];
    let operands = function.code.iter().flat_map(|inst| &inst.args);
    operands.chain(&function.results).for_each(|value| is_read[value.0] = true);
    is_read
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

    /// A function of accumulators that can be called on those alone, whatever else it uses.
    fn with_captures(
        &mut self,
        name: &str,
        function: &Function,
        args: &[&str],
        arg: impl Fn(usize) -> String,
    ) {
        let parameters = args.iter().map(|arg| format!("result_t {arg}")).collect();
        self.function(name, "result_t", function, parameters, arg);
        if !captures(self.ir, function, false).is_empty() {
            let args: Vec<String> = args.iter().map(|&arg| arg.into()).collect();
            let call = call(self.ir, name, function, &args);
            emit!(self.out, "#define {name}({}) {call}", args.join(", "));
        }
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
        // A driver that limits turns also limits nesting, which has been checked without this.
        let hoists =
            function.has(|op| op == Op::Faulted) && self.operations.driver.turn_limit().is_none();
        let hoisted = hoists.then(|| function.with_renewals_hoisted());
        let function = hoisted.as_ref().unwrap_or(function);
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
        let is_read = read_values(function);
        // The open scopes, each with whether a jump leads to its end.
        let mut scopes: Vec<(Value, bool)> = Vec::new();
        for (number, inst) in function.code.iter().enumerate().filter(|(_, i)| !i.op.is_leaf()) {
            let args: Vec<String> = inst.args.iter().map(operand).collect();
            let (ty, value) = (c_type(inst.ty), Value(number));
            match inst.op {
                Op::Load(at) | Op::Fetch(at) => {
                    let (inside, element) = self.table(at, &args[0]);
                    emit!(self.out, "const {ty} {value} = {inside} ? {element} : ({ty})0;");
                }
                Op::Store(at) => {
                    let (inside, element) = self.table(at, &args[0]);
                    emit!(self.out, "if ({inside}) {element} = {};", args[1]);
                }
                Op::Atomic(op, at) => {
                    let (inside, element) = self.table(at, &args[0]);
                    let is_read = is_read[number];
                    let call =
                        self.operations.atomic("global", op, inst.ty, &element, &args[1], is_read);
                    match is_read {
                        true => {
                            emit!(self.out, "const {ty} {value} = {inside} ? {call} : ({ty})0;")
                        }
                        false => emit!(self.out, "if ({inside}) {call};"),
                    }
                }
                Op::Fault(fault) => {
                    self.fault(FaultLog::kind_of(fault, function.ty(inst.args[1])), &args)
                }
                Op::Faulted => {
                    emit!(self.out, "const uchar {value} = atomic_or(faults, 0u) != 0u;")
                }
                Op::Group(op) => {
                    emit!(self.out, "{}", super::groups::statement(self.ir, op, ty, value, &args))
                }
                Op::Variable { is_cold } => {
                    let place = if is_cold { "volatile " } else { "" };
                    emit!(self.out, "{place}{ty} {value} = {};", args[0])
                }
                Op::Get => emit!(self.out, "const {ty} {value} = {};", args[0]),
                Op::Set => emit!(self.out, "{} = {};", args[0], args[1]),
                Op::Open(_) | Op::Else | Op::End | Op::Exit => {
                    self.flow(function, value, &args, &mut scopes);
                }
                op => {
                    let operands = function.ty(inst.args[usize::from(op == Op::Select)]);
                    let expression = self.operations.expression(op, operands, &args);
                    emit!(self.out, "const {ty} {value} = {expression};");
                }
            }
        }
        if function.has_loop() && function.has(Op::uses_fault_log) {
            self.check_turns();
        }
        if !function.results.is_empty() {
            let results: Vec<String> = function.results.iter().map(operand).collect();
            self.give(record, &function.result_types(), &results);
        }
        emit!(self.out, "}}");
    }

    /// An instruction that opens, closes or leaves a scope.
    fn flow(
        &mut self,
        function: &Function,
        at: Value,
        args: &[String],
        scopes: &mut Vec<(Value, bool)>,
    ) {
        let inst = &function.code[at.0];
        scopes.extend(matches!(inst.op, Op::Open(_)).then_some((at, false)));
        match inst.op {
            Op::Open(Scope::If) => emit!(self.out, "if ({}) {{", args[0]),
            Op::Open(Scope::Loop) => emit!(self.out, "for (;;) {{"),
            Op::Open(Scope::Block) => emit!(self.out, "{{"),
            Op::Else => emit!(self.out, "}} else {{"),
            Op::End => match scopes.pop() {
                Some((opening, true)) => emit!(self.out, "}}\nafter_{opening}:;"),
                _ => emit!(self.out, "}}"),
            },
            _ => {
                let is_loop = |scope: &Value| function.code[scope.0].op == Op::Open(Scope::Loop);
                let (target, condition) = (inst.args[0], &args[1]);
                if scopes.iter().map(|scope| scope.0).rfind(is_loop) == Some(target) {
                    return emit!(self.out, "if ({condition}) break;");
                }
                scopes.iter_mut().for_each(|scope| scope.1 |= scope.0 == target);
                emit!(self.out, "if ({condition}) goto after_{target};");
            }
        }
    }

    /// The test that a table has a position, and the field of the element there.
    fn table(&self, TableField { table, field }: TableField, position: &str) -> (String, String) {
        let (name, dtype) = (format!("table{table}"), self.ir.tables[table].dtype);
        (format!("{position} < {name}_len"), field_of(&name, dtype, position, field))
    }

    /// Reports a driver that has begun to cut loops short, by a loop that should make two turns.
    fn check_turns(&mut self) {
        let Some(limit) = self.operations.driver.turn_limit() else { return };
        emit!(self.out, "uint turns = 0;\nwhile (turns <= get_work_dim()) ++turns;");
        self.fault(FaultLog::CUT_SHORT, &["turns < 2".into(), "0".into(), limit.to_string()]);
    }

    fn fault(&mut self, kind: u32, args: &[String]) {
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
