//! OpenCL C's atomic functions, on any number in one of the kernel's arrays.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{BinaryOp, Val};

use super::Lowerer;
use super::bits::reinterpret;
use super::object::Object;
use super::places::Place;
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::Expr;
use crate::types::{Type, word};

/// What becomes of the number that is there.
#[derive(Clone, Copy)]
enum Change<'a> {
    With(BinaryOp, Val<'a>),
    To(Val<'a>),
    /// It becomes the second value if it has the bits of the first.
    Swap([Val<'a>; 2]),
}

impl<'a> Lowerer<'a> {
    /// A call such as `atomic_add`, if that is what the name is.
    pub(super) fn atomic(
        &mut self,
        name: Span<'a>,
        args: &'a [Expr<'a>],
    ) -> Result<Option<Object<'a>>> {
        let kind = name.text().strip_prefix("atomic_").or(name.text().strip_prefix("atom_"));
        let count = match kind {
            Some("inc" | "dec") => 1,
            Some("add" | "sub" | "min" | "max" | "and" | "or" | "xor" | "xchg") => 2,
            Some("cmpxchg") => 3,
            _ => return Ok(None),
        };
        name.check_count(count, args.len())?;
        let place = self.pointee(&args[0])?;
        let prim = match (&place.ty, kind) {
            (&Type::Prim(prim), Some("and" | "or" | "xor")) if prim.is_integer() => prim,
            (&Type::Prim(prim), Some("xchg" | "cmpxchg")) if prim.size() >= 4 => prim,
            (&Type::Prim(prim), Some("add" | "sub" | "inc" | "dec" | "min" | "max"))
                if prim != Prim::Bool =>
            {
                prim
            }
            (ty, _) => return Err(name.error(format!("`{name}` cannot update a `{ty}`"))),
        };
        let mut values = [self.builder.literal(Literal::of(prim, 1.0)); 2];
        for (value, arg) in values.iter_mut().zip(&args[1..]) {
            *value = self.initial(arg, &place.ty)?.fields[0];
        }
        let change = match kind.unwrap_or_default() {
            "cmpxchg" => Change::Swap(values),
            "xchg" => Change::To(values[0]),
            "min" => Change::With(BinaryOp::Min, values[0]),
            "max" => Change::With(BinaryOp::Max, values[0]),
            "and" => Change::With(BinaryOp::And, values[0]),
            "or" => Change::With(BinaryOp::Or, values[0]),
            "xor" => Change::With(BinaryOp::Xor, values[0]),
            "sub" | "dec" => Change::With(BinaryOp::Add, -values[0]),
            _ => Change::With(BinaryOp::Add, values[0]),
        };
        self.update(&place, prim, change, name).map(|old| Some(old.into()))
    }

    /// Gives what was there.
    fn update(
        &mut self,
        place: &Place<'a>,
        prim: Prim,
        change: Change<'a>,
        at: Span<'_>,
    ) -> Result<Val<'a>> {
        let mut result: Option<Val<'a>> = None;
        for &(start, when) in place.starts.iter() {
            let cell =
                place.root.cells_of(place.fields(start)[0]).start.min(place.root.cells.len() - 1);
            let Some((array, position, field)) = place.root.in_table(cell, when) else {
                return Err(
                    at.error(format!("`{at}` needs an element of one of the kernel's arrays"))
                );
            };
            let held = place.root.cells[cell];
            let is_native = matches!(change, Change::With(..)) && held.prim == prim;
            if (held.offset, held.prim.size()) != (start, prim.size())
                || !is_native && prim.size() < 4
            {
                let what = format!(
                    "`{at}` of a `{}` in an array of `{}`",
                    place.ty, self.survey.parameters[array].ty
                );
                return Err(at.unsupported(what, "update each number of the array by itself"));
            }
            self.note_write(place, at)?;
            let usage = &mut self.survey.parameters[array].usage;
            usage.computed = true;
            if let Change::Swap(_) = change {
                usage.swapped = prim.size();
            }
            let table = self.table(array);
            let swap = |values: [Val<'a>; 2]| {
                table.swap(position, field, values.map(|value| reinterpret(value, word(prim))))
            };
            let old = reinterpret(
                match change {
                    Change::With(op, value) if is_native => {
                        table.update(op, position, field, value)
                    }
                    Change::With(op, value) => {
                        self.swap_until_done(prim, &swap, &|old| old.binary(op, value))
                    }
                    Change::To(value) => self.swap_until_done(prim, &swap, &|_| value),
                    Change::Swap(values) => swap(values),
                },
                prim,
            );
            result = Some(result.zip(when).map_or(old, |(other, when)| when.select(old, other)));
        }
        Ok(result.expect("a place has a start"))
    }

    /// Swaps in a new value until no other element has changed the old one meanwhile.
    fn swap_until_done(
        &self,
        prim: Prim,
        swap: &dyn Fn([Val<'a>; 2]) -> Val<'a>,
        changed: &dyn Fn(Val<'a>) -> Val<'a>,
    ) -> Val<'a> {
        let seen = self.builder.variable(self.builder.literal(Literal::of(word(prim), 0.0)));
        let attempts = self.builder.open_loop();
        let old = seen.get();
        let found = swap([old, changed(reinterpret(old, prim))]);
        attempts.exit_if(found.eq(old));
        seen.set(found);
        self.builder.end();
        seen.get()
    }
}
