//! Calls: of the preamble's functions, which are inlined, and of built-ins that take pointers.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::few;
use clarray_core::lower::formulas::{EXPONENT, FRACT, MANTISSA};
use clarray_core::lower::special::HANKEL;

use super::builtins::conversion;
use super::expressions::Term;
use super::limits::unsupported_function;
use super::names::Binding;
use super::object::{Note, Object};
use super::places::Place;
use super::{Jumps, Lowerer};
use crate::mistake::Result;
use crate::syntax::ast::{Expr, Function, Statement, StatementKind};
use crate::syntax::{MAX_NESTING, Span};
use crate::types::Type;

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self, name: Span<'a>, args: &'a [Expr<'a>]) -> Result<Object<'a>> {
        match self.names.find(name.text()) {
            Some(&Binding::Function(function)) => return self.inline(function, name, args),
            Some(_) => return Err(name.error(format!("`{name}` is not a function"))),
            None => {}
        }
        if let Some(old) = self.atomic(name, args)? {
            return Ok(old);
        } else if let Some(vector) = self.vector_access(name, args)? {
            return Ok(vector);
        } else if matches!(name.text(), "sincos" | "frexp" | "modf" | "fract") {
            return self.with_second_result(name, args);
        } else if name.text() == "hankel_01_complex" {
            return self.hankel(name, args);
        } else if let Some(error) =
            unsupported_function(name).filter(|_| conversion(name.text()).is_none())
        {
            return Err(error);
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
            let ty = self.in_preamble(|this| match parameter.is_pointer {
                true => this.pointee_type(&parameter.ty),
                false => this.object_type(&parameter.ty),
            })?;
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
        let result = Place::variable(self.zero(&ty));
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

    pub(super) fn pointee(&mut self, arg: &'a Expr<'a>) -> Result<Place<'a>> {
        let pointer = self.pointer(arg)?;
        self.contents(pointer, arg.span)
    }

    /// PyOpenCL's function, which stores orders 0 and 1. It computes in the precision of its argument.
    fn hankel(&mut self, name: Span<'a>, args: &'a [Expr<'a>]) -> Result<Object<'a>> {
        name.check_count(4, args.len())?;
        let z = self.value(&args[0])?;
        if !matches!(z.ty, Type::Complex(_)) {
            return Err(args[0].span.error(format!("`{name}` takes a complex number")));
        } else if !matches!(self.value(&args[3])?.note, Note::Integer(1)) {
            return Err(args[3]
                .span
                .unsupported("a scaled Hankel function", "pass 1, and multiply by exp(-iz)"));
        }
        for (order, arg) in args[1..3].iter().enumerate() {
            let is_first = self.builder.literal(Literal::of(Prim::Bool, order as f64));
            let (place, fields) =
                (self.pointee(arg)?, (HANKEL.lower)(&[few![is_first], z.fields.clone()]));
            self.store(&place, Object::new(z.ty.clone(), fields), arg.span)?;
        }
        Ok(self.zero(&Type::Void))
    }

    fn with_second_result(&mut self, name: Span<'a>, args: &'a [Expr<'a>]) -> Result<Object<'a>> {
        name.check_count(2, args.len())?;
        let (x, place) = (self.value(&args[0])?, self.pointee(&args[1])?);
        let components =
            if x.is_vector() { x.fields.iter().map(|&x| x.into()).collect() } else { vec![x] };
        let results = components.into_iter().map(|x| {
            let [x] = self.floats(name, &[x])?;
            Ok(match name.text() {
                "sincos" => (x.sin(), x.cos()),
                "frexp" => (self.formula(&MANTISSA, &[x]), self.formula(&EXPONENT, &[x])),
                "modf" => (self.formula(&FRACT, &[x]), x.trunc()),
                _ => {
                    let below_one = x.with_bits(Literal::of(x.ty(), 1.0).bits() - 1);
                    let part = (x - x.floor()).min(below_one);
                    let is_edge = x.is_infinite() | x.eq(0.0);
                    (is_edge.select(x.constant(0.0).copysign(x), part), x.floor())
                }
            })
        });
        let (first, second) = results.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        self.store(&place, Object::vector(second), args[1].span)?;
        Ok(Object::vector(first))
    }
}
