//! What surrounds each kind of text: its parameters, the names that it is given, and its results.

use clarray_core::dtype::Prim;
use clarray_core::engine::Indexer;
use clarray_core::ir::Val;

use super::names::Binding;
use super::object::{Note, Object};
use super::operands::{self, Operand};
use super::places::{Place, Pointer, Root, Store};
use super::{Access, Lowerer, Parameter, Role, Unit, Usage};
use crate::mistake::Result;
use crate::syntax::ast::{self, Expr};
use crate::types::Type;

/// The most parameters, which is the longest tuple of arguments.
const MAX_PARAMETERS: usize = 32;

impl<'a> Lowerer<'a> {
    /// Declares all that a text can name, apart from the values that its role gives it.
    pub(super) fn begin(&mut self, unit: Unit<'a>, has_index: bool) -> Result<()> {
        for (name, dtype) in unit.types {
            self.names.bind(name, Binding::Type(Type::of(*dtype)));
        }
        unit.preamble.iter().try_for_each(|item| self.item(item))?;

        self.names.enter_function();
        let count = self.long_operand(Operand::Count, Note::None);
        if unit.is_scan {
            self.bind("N", count.clone());
            // A scan starts afresh at each segment, so no two values from either side ever meet.
            self.bind("across_seg_boundary", self.truth_value(false));
        }
        self.bind("n", count);
        if has_index {
            let index = self.long_operand(Operand::Index, Note::Index);
            self.bind("i", index);
        }
        self.names.open();
        unit.parameters.iter().try_for_each(|parameter| self.parameter(parameter))
    }

    pub(super) fn routine(&mut self, unit: Unit<'a>, role: Role<'a>) -> Result<Vec<Val<'a>>> {
        self.begin(unit, !matches!(role, Role::Reduce(..) | Role::Neutral(..)))?;
        let mut results = Vec::new();
        match role {
            Role::Body(body) => self.element(body)?,
            Role::Map(expr, ty) | Role::Neutral(expr, ty) => {
                results.extend(self.initial(expr, ty)?.fields)
            }
            Role::Input(expr, starts, ty) => {
                let value = self.initial(expr, ty)?;
                results.extend(value.fields.clone());
                self.bind("a", value);
                results.extend(starts.map(|starts| self.condition(starts)).transpose()?);
            }
            Role::Reduce(expr, ty) => {
                for name in ["a", "b"] {
                    let value = self.operand_of(Operand::Accumulator, ty);
                    self.bind(name, value);
                }
                results.extend(self.initial(expr, ty)?.fields);
            }
            Role::Output(body, neutral, has_segments, ty) => {
                self.bind_items(neutral, has_segments, ty)?;
                self.element(body)?;
            }
        }
        for stream in self.arrays.iter().filter_map(|access| access.stream.as_ref()) {
            if let Store::Variables(variables, _) = &stream.store {
                results.extend(variables.iter().map(|field| field.get()));
            }
        }
        Ok(results)
    }

    /// Names the results of a scan for its output statement.
    fn bind_items(&mut self, neutral: &'a Expr<'a>, has_segments: bool, ty: &Type) -> Result<()> {
        let items = self.declare_table(Operand::Items, false);
        let index = self.operand_of(Operand::Index, &Type::Prim(Prim::U64)).fields[0];
        let last = items.shape().next().expect("it has one axis") - 1.0;
        let [item, mut previous, last] = [index, index - 1.0, last].map(|index| {
            let (position, prims) = (items.position_inside(&[index]), ty.prims().into_iter());
            let fields = prims.enumerate().map(|(field, prim)| items.load(position, field, prim));
            Object::new(ty.clone(), fields.collect())
        });
        let mut is_first = index.eq(0.0);
        if has_segments {
            is_first = is_first | self.operand_of(Operand::Starts, &Type::BOOL).fields[0];
        }
        for (field, neutral) in previous.fields.iter_mut().zip(self.initial(neutral, ty)?.fields) {
            *field = is_first.select(neutral, *field);
        }
        for (name, value) in [("item", item), ("prev_item", previous), ("last_item", last)] {
            self.bind(name, value);
        }
        Ok(())
    }

    fn bind(&mut self, name: &'a str, value: Object<'a>) {
        self.names.bind(name, Binding::Place(Place::constant(value)));
    }

    fn long_operand(&mut self, operand: Operand, note: Note) -> Object<'a> {
        let word = self.operand_of(operand, &Type::Prim(Prim::U64)).fields[0];
        Object { note, ..Object::from(word.cast(Prim::I64)) }
    }

    fn declare_table(&mut self, operand: Operand, written: bool) -> Indexer<'a> {
        let number = self.arrays.iter().filter(|other| other.table.is_some()).count();
        self.note_operand(operand, operands::TABLE_WIDTH);
        Indexer::declare(self.builder, number, 1, written)
    }

    fn note_operand(&mut self, operand: Operand, width: usize) {
        let first = self.operands.last().map_or(0, |last| last.1.end);
        self.operands.push((operand, first..first + width));
    }

    fn operand_of(&mut self, operand: Operand, ty: &Type) -> Object<'a> {
        self.note_operand(operand, ty.width());
        Object::new(ty.clone(), ty.prims().into_iter().map(|prim| self.builder.arg(prim)).collect())
    }

    fn parameter(&mut self, parameter: &'a ast::Parameter<'a>) -> Result<()> {
        let ast::Parameter { name, is_pointer, .. } = *parameter;
        let (ty, number) = (self.pointee_type(&parameter.ty)?, self.arrays.len());
        match name.text() {
            "" => return Err(name.error("this parameter has no name")),
            "i" => return Err(name.error("`i` is the index of the element; use another name")),
            _ if number == MAX_PARAMETERS => {
                return Err(name.error(format!("a kernel has at most {number} parameters")));
            }
            _ if ty.width() > operands::MAX_WIDTH => {
                return Err(name.error(format!("`{ty}` holds more values than an element can")));
            }
            _ => {}
        }
        if !self.survey.is_done {
            let (name, ty, usage) = (name.text().into(), ty.clone(), Usage::default());
            self.survey.parameters.push(Parameter { name, ty, is_array: is_pointer, usage });
        }
        if !is_pointer {
            self.arrays.push(Access::default());
            let value = self.operand_of(Operand::Scalar(number), &ty);
            return self.declare_value(name, value, parameter.ty.is_const);
        }

        let (usage, mut access) = (self.usage(number), Access::default());
        if usage.is_stream() {
            let value = self.operand_of(Operand::Stream(number), &ty);
            access.stream = Some(Root::new(&value, usage.written, None));
        }
        if usage.computed {
            access.table = Some(self.declare_table(Operand::Table(number), usage.written));
        }
        self.arrays.push(access);
        let pointer = Pointer::to_array(number, ty, parameter.ty.is_const);
        self.names.declare(name, Binding::Pointer(pointer))
    }
}
