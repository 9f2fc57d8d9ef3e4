//! Calls: of the preamble's functions, which are inlined, and of built-ins that take pointers.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::BinaryOp;
use clarray_core::lower::formulas::{EXPONENT, FRACT, MANTISSA};

use super::expressions::Term;
use super::names::Binding;
use super::object::Object;
use super::places::{Place, Root};
use super::{Jumps, Lowerer};
use crate::mistake::Result;
use crate::syntax::ast::{Expr, Function, Statement, StatementKind};
use crate::syntax::{MAX_NESTING, Span};
use crate::types::Type;

/// How the names start of OpenCL C's functions that lie outside the subset.
const UNSUPPORTED: [&str; 24] = [
    "get_",
    "barrier",
    "mem_fence",
    "printf",
    "atom",
    "vload",
    "vstore",
    "read_",
    "write_",
    "async_",
    "work_group_",
    "sub_group_",
    "shuffle",
    "dot",
    "cross",
    "length",
    "distance",
    "normalize",
    "fast_",
    "convert_",
    "remainder",
    "remquo",
    "rootn",
    "lgamma_r",
];

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self, name: Span<'a>, args: &'a [Expr<'a>]) -> Result<Object<'a>> {
        match self.names.find(name.text()) {
            Some(&Binding::Function(function)) => return self.inline(function, name, args),
            Some(_) => return Err(name.error(format!("`{name}` is not a function"))),
            None => {}
        }
        let text = name.text();
        match text.strip_prefix("atomic_").or_else(|| text.strip_prefix("atom_")) {
            Some(kind @ ("add" | "sub" | "inc" | "dec" | "min" | "max")) => {
                return self.atomic(kind, name, args);
            }
            _ if matches!(text, "sincos" | "frexp" | "modf" | "fract") => {
                return self.with_second_result(name, args);
            }
            _ if UNSUPPORTED.iter().any(|start| text.starts_with(start))
                && super::builtins::conversion(text).is_none() =>
            {
                let hint = if text == "get_global_id" { " (the index is `i`)" } else { "" };
                return Err(name.unsupported(format!("`{name}`{hint}")));
            }
            _ => {}
        }
        let args = args.iter().map(|arg| self.value(arg)).collect::<Result<Vec<_>>>()?;
        self.builtin(name, &args)
    }

    fn inline(
        &mut self,
        function: &'a Function<'a>,
        name: Span<'a>,
        args: &'a [Expr<'a>],
    ) -> Result<Object<'a>> {
        name.check_count(function.parameters.len(), args.len())?;
        let mut bindings = Vec::new();
        for (parameter, arg) in function.parameters.iter().zip(args) {
            let ty = self.in_preamble(|this| this.object_type(&parameter.ty))?;
            bindings.push(match parameter.is_pointer {
                true => Term::Pointer(self.pointer_to(arg, &ty, parameter.ty.is_const)?),
                false => Term::Object(self.initial(arg, &ty)?),
            });
        }
        if self.calls.contains(&name.text()) {
            return Err(name.error(format!("`{name}` calls itself, which OpenCL C does not allow")));
        } else if self.calls.len() == MAX_NESTING {
            return Err(name.too_deep());
        }

        self.calls.push(name.text());
        self.effects += 1;
        let result = self.in_preamble(|this| {
            for (parameter, binding) in function.parameters.iter().zip(bindings) {
                match binding {
                    _ if parameter.name.text().is_empty() => {}
                    Term::Object(value) => {
                        // What is known of one call's argument says nothing of the function.
                        let value = Object::new(value.ty, value.fields);
                        this.declare_value(parameter.name, value, parameter.ty.is_const)?;
                    }
                    Term::Pointer(pointer) => {
                        this.names.declare(parameter.name, Binding::Pointer(pointer))?
                    }
                    Term::Place(_) => unreachable!("arguments are passed by value"),
                }
            }
            this.function_body(function)
        });
        self.calls.pop();
        result
    }

    /// Walks in a new scope that sees the preamble's names alone.
    fn in_preamble<T>(&mut self, walk: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let caller = self.names.enter_function();
        let result = walk(self)?;
        self.names.leave_function(caller);
        Ok(result)
    }

    fn function_body(&mut self, function: &'a Function<'a>) -> Result<Object<'a>> {
        let ty = self.resolve(&function.returns, None)?;
        let result = Place::new(Root::new(&self.zero(&ty).fields, true, None), ty.clone(), false);
        self.escapable(|this, on_return| {
            let result = (ty != Type::Void).then(|| result.clone());
            this.jumps = Jumps { on_return, result, ..Jumps::default() };
            match function.body {
                // The last statement has nothing to jump over.
                [rest @ .., Statement { kind: StatementKind::Return(value), span }] => {
                    rest.iter().try_for_each(|statement| this.statement(statement))?;
                    this.give(*value, *span)
                }
                all => all.iter().try_for_each(|statement| this.statement(statement)),
            }
        })?;
        Ok(self.load(&result))
    }

    fn pointee(&mut self, arg: &'a Expr<'a>) -> Result<Place<'a>> {
        let pointer = self.pointer(arg)?;
        self.contents(pointer, arg.span)
    }

    fn atomic(&mut self, kind: &str, name: Span<'a>, args: &'a [Expr<'a>]) -> Result<Object<'a>> {
        name.check_count(if matches!(kind, "inc" | "dec") { 1 } else { 2 }, args.len())?;
        let place = self.pointee(&args[0])?;
        let prim = match place.ty {
            Type::Prim(prim) if prim != Prim::Bool => prim,
            ref ty => return Err(name.error(format!("`{name}` cannot update a `{ty}`"))),
        };
        let value = match args.get(1) {
            Some(arg) => self.initial(arg, &place.ty)?.fields[0],
            None => self.builder.literal(Literal::of(prim, 1.0)),
        };
        let (op, value) = match kind {
            "min" => (BinaryOp::Min, value),
            "max" => (BinaryOp::Max, value),
            "sub" | "dec" => (BinaryOp::Add, -value),
            _ => (BinaryOp::Add, value),
        };
        self.update(&place, op, value, name)
    }

    fn with_second_result(&mut self, name: Span<'a>, args: &'a [Expr<'a>]) -> Result<Object<'a>> {
        name.check_count(2, args.len())?;
        let x = self.value(&args[0])?;
        let ([x], place) = (self.floats(name, &[x])?, self.pointee(&args[1])?);
        let (first, second) = match name.text() {
            "sincos" => (x.sin(), x.cos()),
            "frexp" => (self.formula(&MANTISSA, &[x]), self.formula(&EXPONENT, &[x])),
            "modf" => (self.formula(&FRACT, &[x]), x.trunc()),
            _ => {
                let below_one = x.with_bits(Literal::of(x.ty(), 1.0).bits() - 1);
                let part = (x - x.floor()).min(below_one);
                let is_edge = x.is_infinite() | x.eq(0.0);
                (is_edge.select(x.constant(0.0).copysign(x), part), x.floor())
            }
        };
        self.store(&place, second.into(), args[1].span)?;
        Ok(first.into())
    }
}
