//! The grammar of types, declarations, parameters and functions.

use clarray_core::dtype::{DType, Prim};

use super::ast::{Base, Declaration, Declarator, Function, Item, Parameter, TypeName};
use super::lexer::Kind;
use super::{Parser, Span};
use crate::mistake::Result;

/// What a reserved word is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    /// A qualifier that changes nothing here.
    Ignored,
    Const,
    Attribute,
    /// One of the words that combine to name an integer.
    Integer,
    Type(DType),
    Void,
    Struct,
    Unsupported,
    Statement,
}

/// The number type that has this name of one word.
pub(crate) fn primitive(name: &str) -> Option<Prim> {
    Some(match name {
        "bool" => Prim::Bool,
        "char" | "int8_t" => Prim::I8,
        "short" | "int16_t" => Prim::I16,
        "int" | "int32_t" => Prim::I32,
        "long" | "int64_t" | "ptrdiff_t" | "intptr_t" => Prim::I64,
        "uchar" | "uint8_t" => Prim::U8,
        "ushort" | "uint16_t" => Prim::U16,
        "uint" | "uint32_t" => Prim::U32,
        "ulong" | "uint64_t" | "size_t" | "uintptr_t" => Prim::U64,
        "float" => Prim::F32,
        "double" => Prim::F64,
        _ => return None,
    })
}

fn word(text: &str) -> Option<Word> {
    let is_vector = || {
        let scalar = ["2", "3", "4", "8", "16"].iter().find_map(|width| text.strip_suffix(width));
        scalar.is_some_and(|scalar| scalar == "half" || primitive(scalar).is_some())
    };
    Some(match text {
        "global" | "__global" | "private" | "__private" | "restrict" | "__restrict"
        | "__restrict__" | "volatile" | "static" | "inline" | "__inline" | "__inline__"
        | "register" => Word::Ignored,
        "const" | "constant" | "__constant" => Word::Const,
        "__attribute__" => Word::Attribute,
        "signed" | "unsigned" | "char" | "short" | "int" | "long" => Word::Integer,
        "cfloat_t" => Word::Type(DType::Complex(Prim::F32)),
        "cdouble_t" => Word::Type(DType::Complex(Prim::F64)),
        "void" => Word::Void,
        "struct" => Word::Struct,
        "local" | "__local" | "kernel" | "__kernel" | "half" | "union" | "enum" | "extern"
        | "image1d_t" | "image2d_t" | "image3d_t" | "sampler_t" | "event_t" | "read_only"
        | "__read_only" | "write_only" | "__write_only" => Word::Unsupported,
        "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "default" | "break"
        | "continue" | "return" | "goto" | "sizeof" | "typedef" => Word::Statement,
        _ if is_vector() => Word::Unsupported,
        _ => Word::Type(DType::Prim(primitive(text)?)),
    })
}

/// The type that words such as `unsigned long int` name.
fn integer(words: &[&str]) -> Option<Prim> {
    let count = |word: &str| words.iter().filter(|other| **other == word).count();
    let prim = match [count("char"), count("short"), count("int"), count("long")] {
        [1, 0, 0, 0] => Prim::I8,
        [0, 1, 0 | 1, 0] => Prim::I16,
        [0, 0, 0 | 1, 0] => Prim::I32,
        [0, 0, 0 | 1, 1 | 2] => Prim::I64,
        _ => return None,
    };
    match [count("signed"), count("unsigned")] {
        [0 | 1, 0] => Some(prim),
        [0, 1] => Some(prim.unsigned()),
        _ => None,
    }
}

impl<'s> Parser<'s> {
    pub(super) fn sees_name(&self) -> bool {
        self.peek().kind == Kind::Name && word(self.peek().text()).is_none()
    }

    pub(super) fn name(&mut self) -> Result<Span<'s>> {
        if self.sees_name() { Ok(self.advance()) } else { Err(self.expected("a name")) }
    }

    /// Whether a type starts this many tokens ahead. Of two names in a row, the first can only
    /// be meant as one.
    pub(super) fn starts_type(&self, distance: usize) -> bool {
        let (first, second) = (self.ahead(distance), self.ahead(distance + 1));
        first.kind == Kind::Name
            && match word(first.text()) {
                Some(word) => word != Word::Statement,
                None => {
                    let is_pair = second.kind == Kind::Name && !second.starts_line;
                    is_pair || self.type_names.contains(first.text())
                }
            }
    }

    /// Passes any qualifiers, and says whether one of them forbids writing.
    fn qualifiers(&mut self) -> Result<bool> {
        let mut is_const = false;
        loop {
            match word(self.peek().text()) {
                Some(Word::Const) => is_const = true,
                Some(Word::Ignored) => {}
                Some(Word::Attribute) => {
                    self.advance();
                    self.in_brackets()?;
                    continue;
                }
                _ => return Ok(is_const),
            }
            self.advance();
        }
    }

    fn type_name(&mut self) -> Result<TypeName<'s>> {
        let (mut is_const, span, mut words) = (self.qualifiers()?, self.peek().span, Vec::new());
        while word(self.peek().text()) == Some(Word::Integer) {
            words.push(self.advance().text());
            is_const |= self.qualifiers()?;
        }
        let base = if words.is_empty() {
            self.base()?
        } else {
            let prim = integer(&words).ok_or_else(|| span.error("these words name no type"))?;
            Base::Builtin(DType::Prim(prim))
        };
        is_const |= self.qualifiers()?;
        self.refuse_unsupported()?;
        Ok(TypeName { base, is_const, span })
    }

    fn refuse_unsupported(&self) -> Result<()> {
        let span = self.peek().span;
        match word(span.text()) {
            Some(Word::Unsupported) => Err(span.unsupported(format!("`{span}`"))),
            _ => Ok(()),
        }
    }

    fn base(&mut self) -> Result<Base<'s>> {
        self.refuse_unsupported()?;
        let base = match word(self.peek().text()) {
            Some(Word::Type(dtype)) => Base::Builtin(dtype),
            Some(Word::Void) => Base::Void,
            Some(Word::Struct) => return self.nested(Self::structure),
            _ if self.sees_name() => Base::Named,
            _ => return Err(self.expected("a type")),
        };
        self.advance();
        Ok(base)
    }

    fn structure(&mut self) -> Result<Base<'s>> {
        self.advance();
        self.qualifiers()?;
        let tag = if self.sees("{") { None } else { Some(self.name()?) };
        if !self.eat("{") {
            return Ok(Base::Struct { tag, members: None });
        }
        let mut members = Vec::new();
        while !self.eat("}") {
            let ty = self.type_name()?;
            members.push(self.declarators(ty, false)?);
        }
        Ok(Base::Struct { tag, members: Some(self.arena.alloc_slice_copy(&members)) })
    }

    pub(super) fn type_in_brackets(&mut self) -> Result<TypeName<'s>> {
        self.expect("(")?;
        let ty = self.type_name()?;
        if self.sees("*") {
            return Err(self.peek().span.unsupported("casts of pointers"));
        }
        self.expect(")").map(|()| ty)
    }

    fn star(&mut self) -> Result<bool> {
        let is_pointer = self.eat("*");
        self.qualifiers()?;
        if self.sees("*") {
            return Err(self.peek().span.unsupported("pointers to pointers"));
        }
        Ok(is_pointer)
    }

    /// A declaration of variables or of types, with its `;`.
    pub(super) fn declaration(&mut self) -> Result<Declaration<'s>> {
        let is_typedef = self.eat("typedef");
        let ty = self.type_name()?;
        self.declarators(ty, is_typedef)
    }

    fn declarators(&mut self, ty: TypeName<'s>, is_typedef: bool) -> Result<Declaration<'s>> {
        let mut all = Vec::new();
        while if all.is_empty() { !self.sees(";") } else { self.eat(",") } {
            let is_pointer = self.star()?;
            // Headers define names such as `uint` and `uint32_t`, which are built in here.
            let is_known = is_typedef && matches!(word(self.peek().text()), Some(Word::Type(_)));
            let name = if is_known { self.advance() } else { self.name()? };
            let mut lens = Vec::new();
            while self.eat("[") {
                lens.push(if self.sees("]") { None } else { Some(self.nested(Self::assignment)?) });
                self.expect("]")?;
            }
            if self.sees("(") {
                return Err(name.error("a function belongs at the top level of the preamble"));
            }
            self.qualifiers()?;
            let value = if self.eat("=") { Some(self.initialiser()?) } else { None };
            self.type_names.extend(is_typedef.then_some(name.text()));
            let lens = self.arena.alloc_slice_copy(&lens);
            all.push(Declarator { name, is_pointer, lens, value });
        }
        self.semicolon()?;
        Ok(Declaration { ty, is_typedef, declarators: self.arena.alloc_slice_copy(&all) })
    }

    fn parameter(&mut self) -> Result<Parameter<'s>> {
        let (ty, mut is_pointer) = (self.type_name()?, self.star()?);
        // A prototype need not name its parameters.
        let name = if self.sees(",") || self.sees(")") { ty.span.after() } else { self.name()? };
        if !is_pointer && self.eat("[") {
            self.list("]", Self::assignment)?;
            is_pointer = true;
        }
        Ok(Parameter { ty, name, is_pointer })
    }

    /// The parameters of a kernel, of which there is at least one.
    pub fn parameters(&mut self) -> Result<&'s [Parameter<'s>]> {
        let mut all = vec![self.parameter()?];
        while !self.is_done() && !self.sees(";") {
            self.expect(",")?;
            if !self.is_done() {
                all.push(self.parameter()?);
            }
        }
        Ok(self.arena.alloc_slice_copy(&all))
    }

    pub fn preamble(&mut self) -> Result<&'s [Item<'s>]> {
        let mut items = Vec::new();
        while !self.is_done() {
            if self.sees("typedef") {
                items.push(Item::Declaration(self.declaration()?));
            } else if !self.eat(";") {
                let ty = self.type_name()?;
                if self.sees("*") && self.ahead(2).text() == "(" {
                    return Err(self.peek().span.unsupported("functions that return pointers"));
                } else if self.ahead(1).text() == "(" {
                    items.extend(self.function(ty)?.map(Item::Function));
                } else {
                    items.push(Item::Declaration(self.declarators(ty, false)?));
                }
            }
        }
        Ok(self.arena.alloc_slice_copy(&items))
    }

    /// What follows a function's type. A prototype gives nothing, since order does not matter.
    fn function(&mut self, returns: TypeName<'s>) -> Result<Option<Function<'s>>> {
        let name = self.name()?;
        self.expect("(")?;
        if self.ahead(1).text() == ")" {
            self.eat("void");
        }
        let parameters = self.list(")", Self::parameter)?;
        self.qualifiers()?;
        if !self.sees("{") {
            return self.semicolon().map(|()| None);
        }
        Ok(Some(Function { returns, name, parameters, body: self.body()? }))
    }
}
