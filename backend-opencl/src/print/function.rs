//! Prints one function or entry point, an instruction at a time.

use clarray_core::backend::FaultLog;
use clarray_core::ir::{
    ArrayField, BinaryOp, Function, GroupOp, Module, Op, Resource, Scope, Space, TableField,
    Unroll, Value,
};

use super::atomics::swap_function;
use super::nesting::{Binding, nested_values};
use super::operations::{Operations, is_plain, literal, symbol};
use super::resources::{definition, name_of, parameter, qualifiers};
use super::types::{c_type, field_of};
use super::writer::{Writer, emit};
use crate::quirks::{members, parameters, passed_as};

pub struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
    operations: &'a mut Operations,
    out: &'a mut Writer,
    use_counts: Vec<usize>,
    is_nested: Vec<bool>,
    /// For each instruction so far, the C that stands for its value.
    texts: Vec<(String, Binding)>,
    wanted_names: Vec<Option<&'a str>>,
    resources: Vec<(Resource, String)>,
    /// The names that have been declared in the open scopes.
    names: Vec<String>,
    scopes: Vec<OpenScope>,
}

struct OpenScope {
    opening: Value,
    /// Whether a jump leads to its end.
    has_label: bool,
    /// The number of names that were declared before it.
    names: usize,
}

impl<'a> Printer<'a> {
    pub fn new(
        module: &'a Module,
        function: &'a Function,
        operations: &'a mut Operations,
        out: &'a mut Writer,
    ) -> Printer<'a> {
        let mut printer = Printer {
            module,
            function,
            operations,
            out,
            use_counts: function.use_counts(),
            is_nested: vec![false; function.code.len()],
            texts: Vec::new(),
            wanted_names: vec![None; function.code.len()],
            resources: Vec::new(),
            names: Vec::new(),
            scopes: Vec::new(),
        };
        for (value, name) in &function.names {
            printer.wanted_names[value.0].get_or_insert(name);
        }
        for resource in module.resources(function) {
            let name = printer.unique(&name_of(module, resource));
            printer.resources.push((resource, name));
        }
        printer
    }

    /// Prints a function that entry points call. It has a line for each instruction, since a
    /// user's expression may nest deeper than a C compiler allows.
    pub fn function(mut self, name: &str, is_outlined: bool) {
        let function = self.function;
        let (types, returns) = (function.result_types(), return_type(name, function));
        if types.len() > 1 {
            let declare = |(field, ty)| format!("{} field{field};", c_type(ty));
            let members = Vec::from_iter(members(&types).into_iter().map(declare));
            emit!(self.out, "\ntypedef struct {{ {} }} {returns};", members.join(" "));
        }
        let args = function.args.iter().enumerate().map(|(i, &ty)| format!("{} x{i}", c_type(ty)));
        let used = self.resources.iter().map(|(used, name)| parameter(self.module, *used, name));
        let list = Vec::from_iter(args.chain(used)).join(", ");
        let list = if list.is_empty() { "void" } else { &list };
        let inlining = if is_outlined { "__attribute__((noinline))" } else { "inline" };
        emit!(self.out, "\nstatic {inlining} {returns} {name}({list}) {{");
        self.body();
        if function.has_loop() && function.has(Op::uses_fault_log) {
            self.check_iterations();
        }
        let result = |field: usize| function.results.get(field).map_or("0", |&at| self.text(at));
        let results = Vec::from_iter(members(&types).into_iter().map(|(field, _)| result(field)));
        match &results[..] {
            [] => {}
            [only] => emit!(self.out, "return {only};"),
            all => {
                emit!(self.out, "const {returns} result = {{{}}};\nreturn result;", all.join(", "))
            }
        }
        emit!(self.out, "}}");
    }

    /// Prints a kernel.
    pub fn entry(mut self, name: &str) {
        let module = self.module;
        let declare = |used| parameter(module, used, self.name(used));
        let [own, packed] = parameters(module, self.function);
        let mut list = Vec::from_iter(own.into_iter().map(declare));
        let members = Vec::from_iter(packed.iter().map(|&used| declare(used)));
        let unpack =
            |&used| format!("const {} = packed_numbers.{};", declare(used), self.name(used));
        let unpacking = Vec::from_iter(packed.iter().map(unpack));
        if !members.is_empty() {
            self.out.verbatim(&format!(
                "\nstruct {name}_numbers {{\n    {};\n}};\n",
                members.join(";\n    ")
            ));
            list.push(format!("struct {name}_numbers packed_numbers"));
        }
        // NVIDIA (driver 580) heeds a limit on registers only if the size of a group is left open.
        let size = " __attribute__((reqd_work_group_size(GROUP, 1, 1)))";
        emit!(self.out, "\nkernel{}", if module.registers.is_some() { "" } else { size });
        self.out.verbatim(&format!("void {name}(\n    {})\n", list.join(",\n    ")));
        emit!(self.out, "{{");
        unpacking.iter().for_each(|line| emit!(self.out, "{line}"));
        for (used, name) in &self.resources {
            if let Resource::Array(array) = *used
                && let Some(definition) = definition(module, &module.arrays[array], name)
            {
                emit!(self.out, "{definition}");
            }
        }
        self.is_nested = nested_values(self.function);
        self.body();
        emit!(self.out, "}}");
    }

    fn body(&mut self) {
        for at in (0..self.function.code.len()).map(Value) {
            let text = self.instruction(at);
            self.texts.push(text.unwrap_or((String::new(), Binding::Operand)));
        }
    }

    /// Prints what an instruction needs, and gives the C that stands for its value, if it has one.
    fn instruction(&mut self, at: Value) -> Option<(String, Binding)> {
        let inst = &self.function.code[at.0];
        let (ty, args) = (c_type(inst.ty), self.operands(at, Binding::Loose));
        let operand = |text| Some((text, Binding::Operand));
        let value = match inst.op {
            Op::Const(value) => {
                let mended = self.operations.target.driver.mended_constant(value);
                return operand(mended.map_or_else(|| literal(value), String::from));
            }
            Op::Arg(number) => return operand(format!("x{number}")),
            Op::Uniform(number) => {
                let name = self.name(Resource::Uniform(number));
                let is_widened = passed_as(inst.ty) != inst.ty;
                return operand(if is_widened { format!("({ty}){name}") } else { name.into() });
            }
            Op::Group(GroupOp::Part(part)) => {
                return operand(match self.function.code[inst.args[0].0].op {
                    Op::Group(GroupOp::Call(callee)) => {
                        let is_alone = self.module.functions[callee].1.results.len() == 1;
                        if is_alone { args[0].clone() } else { format!("{}.field{part}", args[0]) }
                    }
                    _ => format!("{}.s{part:x}", args[0]),
                });
            }
            Op::Variable { is_cold } => {
                let (place, name) = (if is_cold { "volatile " } else { "" }, self.declare(at));
                emit!(self.out, "{place}{ty} {name} = {};", args[0]);
                return operand(name);
            }
            Op::Get => (args[0].clone(), Binding::Operand),
            Op::Set => return self.statement(format!("{} = {}", args[0], args[1])),
            Op::Open(scope) => return operand(self.open(at, scope, &args)),
            Op::Else | Op::End | Op::Exit => return self.leave(at, &args),
            Op::Load(_) | Op::Fetch(_) | Op::Store(_) | Op::Atomic(..) | Op::CompareAndSwap(_) => {
                self.table(at, &args)?
            }
            Op::Fault(fault) => {
                let kind = FaultLog::kind_of(fault, self.function.ty(inst.args[1]));
                self.fault(kind, &self.operands(at, Binding::Operand));
                return None;
            }
            Op::Faulted => ("atomic_or(faults, 0u) != 0u".into(), Binding::Loose),
            Op::Group(op) => self.group_op(at, op, &args)?,
            Op::Binary(op) if is_plain(op, self.function.ty(inst.args[0])) => self.infix(at, op),
            op => {
                let operands = self.function.ty(inst.args[usize::from(op == Op::Select)]);
                let args = self.operands(at, Binding::Operand);
                let is_tight =
                    matches!(op, Op::Binary(BinaryOp::Min | BinaryOp::Max) | Op::Unary(_))
                        || matches!(op, Op::Cast(_) | Op::Bitcast(_));
                let text = self.operations.expression(op, operands, &args);
                (
                    text,
                    if is_tight && !inst.ty.is_float() { Binding::Operand } else { Binding::Loose },
                )
            }
        };
        if self.is_nested[at.0] {
            return Some(value);
        }
        if self.use_counts[at.0] == 0 {
            return self.statement(value.0);
        }
        let ty = match inst.op {
            Op::Group(GroupOp::ReadVector { len, .. }) => format!("{ty}{len}"),
            Op::Group(GroupOp::Intrinsic(it)) if it.results > 1 => format!("{ty}{}", it.results),
            Op::Group(GroupOp::Call(callee)) => {
                let (name, function) = &self.module.functions[callee];
                return_type(name, function)
            }
            _ => ty.into(),
        };
        let name = self.declare(at);
        emit!(self.out, "const {ty} {name} = {};", value.0);
        operand(name)
    }

    fn statement<T>(&mut self, text: String) -> Option<T> {
        emit!(self.out, "{text};");
        None
    }

    fn name(&self, resource: Resource) -> &str {
        let at = self.resources.binary_search_by_key(&resource, |pair| pair.0);
        &self.resources[at.expect("the function uses it")].1
    }

    fn text(&self, value: Value) -> &str {
        &self.texts[value.0].0
    }

    /// The text of a value, in brackets if it binds less tightly than `loosest`.
    fn bracketed(&self, value: Value, loosest: Binding) -> String {
        let (text, binding) = &self.texts[value.0];
        if *binding > loosest { format!("({text})") } else { text.clone() }
    }

    fn operands(&self, at: Value, loosest: Binding) -> Vec<String> {
        self.function.code[at.0].args.iter().map(|&arg| self.bracketed(arg, loosest)).collect()
    }

    fn infix(&self, at: Value, op: BinaryOp) -> (String, Binding) {
        let (args, (binding, loosest)) = (&self.function.code[at.0].args, Binding::of(op));
        let [a, b] = [0, 1].map(|side| self.bracketed(args[side], loosest[side]));
        (format!("{a} {} {b}", symbol(op)), binding)
    }

    /// A name like `wanted` that hides no other.
    fn unique(&mut self, wanted: &str) -> String {
        let others = (2..).map(|number| format!("{wanted}_{number}"));
        let name =
            [wanted.into()].into_iter().chain(others).find(|name| !self.names.contains(name));
        self.names.extend(name.clone());
        name.expect("there is no end of names")
    }

    fn declare(&mut self, at: Value) -> String {
        self.wanted_names[at.0].map_or_else(|| at.to_string(), |name| self.unique(name))
    }

    /// Opens a scope, and gives the name of its counter.
    fn open(&mut self, at: Value, scope: Scope, args: &[String]) -> String {
        self.scopes.push(OpenScope { opening: at, has_label: false, names: self.names.len() });
        let (inst, counter) = (&self.function.code[at.0], self.declare(at));
        match scope {
            Scope::If => emit!(self.out, "if ({}) {{", args[0]),
            Scope::Loop => {
                emit!(self.out, "for (;;) {{{}", self.operations.target.driver.loop_opening())
            }
            Scope::Block => emit!(self.out, "{{"),
            Scope::Range(unroll) => {
                match unroll {
                    _ if !self.operations.target.driver.takes_unroll_hints() => {}
                    Unroll::Auto => {}
                    Unroll::Fully => emit!(self.out, "#pragma unroll"),
                    Unroll::By(count) => emit!(self.out, "#pragma unroll {count}"),
                }
                let (ty, end) = (c_type(inst.ty), self.bracketed(inst.args[1], Binding::Sum));
                let (start, step) = (&args[0], &args[2]);
                emit!(
                    self.out,
                    "for ({ty} {counter} = {start}; {counter} < {end}; {counter} += {step}) {{"
                );
            }
        }
        counter
    }

    /// Ends a branch or a scope, or jumps out of one.
    fn leave<T>(&mut self, at: Value, args: &[String]) -> Option<T> {
        let (code, inst) = (&self.function.code, &self.function.code[at.0]);
        if inst.op == Op::Exit {
            let (target, condition) = (inst.args[0], &args[1]);
            let is_loop = |at: &Value| matches!(code[at.0].op, Op::Open(scope) if scope.is_loop());
            if self.scopes.iter().map(|scope| scope.opening).rfind(is_loop) == Some(target) {
                return self.statement(format!("if ({condition}) break"));
            }
            self.scopes.iter_mut().for_each(|scope| scope.has_label |= scope.opening == target);
            return self.statement(format!("if ({condition}) goto after_{target}"));
        }
        self.names.truncate(self.scopes.last()?.names);
        match self.scopes.pop_if(|_| inst.op == Op::End) {
            None => emit!(self.out, "}} else {{"),
            Some(scope) if scope.has_label => emit!(self.out, "}}\nafter_{}:;", scope.opening),
            Some(_) => emit!(self.out, "}}"),
        }
        None
    }

    /// A field of a table's element.
    fn in_table(&self, TableField { table, field }: TableField, position: &str) -> String {
        field_of(&format!("table{table}"), self.module.tables[table].dtype, position, field)
    }

    /// An access to a table, which does nothing past its end.
    fn table(&mut self, at: Value, args: &[String]) -> Option<(String, Binding)> {
        let inst = &self.function.code[at.0];
        let (Op::Load(field)
        | Op::Fetch(field)
        | Op::Store(field)
        | Op::Atomic(_, field)
        | Op::CompareAndSwap(field)) = inst.op
        else {
            unreachable!("{} is no access to a table", inst.op)
        };
        let position = self.bracketed(inst.args[0], Binding::Sum);
        let inside = format!("{position} < table{}_len", field.table);
        let (element, is_read) = (self.in_table(field, &args[0]), self.use_counts[at.0] > 0);
        let access = match inst.op {
            Op::Store(_) => format!("{element} = {}", args[1]),
            Op::Atomic(op, _) => {
                self.operations.atomic("global", op, inst.ty, &element, &args[1], is_read)
            }
            Op::CompareAndSwap(_) => {
                let (swap, word) = (swap_function(inst.ty), c_type(inst.ty));
                format!("{swap}((volatile global {word} *)&{element}, {}, {})", args[1], args[2])
            }
            _ => element,
        };
        match is_read {
            true => Some((format!("{inside} ? {access} : ({})0", c_type(inst.ty)), Binding::Loose)),
            false => self.statement(format!("if ({inside}) {access}")),
        }
    }

    /// A field of an array's element.
    fn in_array(&self, ArrayField { array, field }: ArrayField, index: &str) -> String {
        let name = self.name(Resource::Array(array as usize));
        field_of(name, self.module.arrays[array as usize].dtype, index, field as usize)
    }

    /// The vector of `len` components that starts at an array's element.
    fn vector(&self, array: u32, len: usize, index: &str) -> String {
        let held = &self.module.arrays[array as usize];
        let first = self.in_array(ArrayField { array, field: 0 }, index);
        format!("*({} {}{len} *)&{first}", qualifiers(held.space), c_type(held.dtype.part()))
    }

    fn group_op(&mut self, at: Value, op: GroupOp, args: &[String]) -> Option<(String, Binding)> {
        let inst = &self.function.code[at.0];
        let ty = c_type(inst.ty);
        let text = match op {
            GroupOp::Number => format!("({ty})get_group_id(0)"),
            GroupOp::Item => format!("({ty})get_local_id(0)"),
            GroupOp::Barrier => return self.statement("barrier(CLK_LOCAL_MEM_FENCE)".into()),
            GroupOp::GlobalBarrier => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)".into(),
            GroupOp::Read(field) if args.len() == 1 => self.in_array(field, &args[0]),
            GroupOp::Read(field) => {
                let (element, otherwise) = (self.in_array(field, &args[0]), inst.args[2]);
                let guard = self.bracketed(inst.args[1], Binding::Sum);
                let otherwise = self.bracketed(otherwise, Binding::Sum);
                return Some((format!("{guard} ? {element} : {otherwise}"), Binding::Loose));
            }
            GroupOp::ReadTile { array, offset } => {
                let name = self.name(Resource::Array(array as usize));
                format!("({name} + {offset})[{}]", args[1])
            }
            GroupOp::ReadVector { array, len } => self.vector(array, len as usize, &args[0]),
            GroupOp::Prefetch(array) => {
                let name = self.name(Resource::Array(array as usize));
                let place = format!("(global const uchar *)&{name}[{}]", args[0]);
                self.operations.prefetch(place)
            }
            GroupOp::Write(field) => format!("{} = {}", self.in_array(field, &args[0]), args[1]),
            GroupOp::WriteVector(array) => {
                let (len, part) = (args.len() - 1, c_type(self.function.ty(inst.args[1])));
                let place = self.vector(array, len, &args[0]);
                format!("{place} = ({part}{len})({})", args[1..].join(", "))
            }
            GroupOp::Atomic(op, field) => {
                let is_local =
                    matches!(self.module.arrays[field.array as usize].space, Space::Local(_));
                let (place, is_read) = (self.in_array(field, &args[0]), self.use_counts[at.0] > 0);
                let space = if is_local { "local" } else { "global" };
                self.operations.atomic(space, op, inst.ty, &place, &args[1], is_read)
            }
            // Even an empty table has the memory of one element.
            GroupOp::Peek(field) => {
                let last = format!("(uint)(max(table{}_len, 1ul) - 1ul)", field.table);
                self.in_table(field, &format!("min({}, {last})", args[0]))
            }
            GroupOp::TableLen(table) => format!("table{table}_len"),
            GroupOp::Call(callee) => {
                let (name, function) = &self.module.functions[callee];
                let used = self.module.resources(function).into_iter();
                let all = args.iter().cloned().chain(used.map(|used| self.name(used).into()));
                format!("{name}({})", Vec::from_iter(all).join(", "))
            }
            GroupOp::Unchecked(op) => return Some(self.infix(at, op)),
            GroupOp::CountOnes => format!("popcount({})", args[0]),
            GroupOp::Intrinsic(intrinsic) => self.operations.intrinsic(intrinsic, args),
            GroupOp::Part(_) => unreachable!("a part is no more than a name"),
        };
        Some((text, Binding::Operand))
    }

    /// Reports a driver that has begun to cut loops short, by a loop that should run twice.
    fn check_iterations(&mut self) {
        let Some(limit) = self.operations.target.driver.iteration_limit() else { return };
        emit!(
            self.out,
            "uint iterations = 0;\nwhile (iterations <= get_group_id(2) + 1) ++iterations;"
        );

        self.fault(FaultLog::CUT_SHORT, &["iterations < 2".into(), "0".into(), limit.to_string()]);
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

/// Several results are returned as a struct.
fn return_type(name: &str, function: &Function) -> String {
    match function.results[..] {
        [] => "void".into(),
        [only] => c_type(function.ty(only)).into(),
        _ => format!("{name}_t"),
    }
}
