//! The grammar of types, declarations, parameters and functions.

use clarray_core::dtype::{DType, Prim};

use super::ast::{Base, Declaration, Declarator, Function, Item, Parameter, TypeName};
use super::lexer::{Kind, Token};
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
    Vector(Prim, usize),
    Void,
    Struct,
    Enum,
    /// An address space or a kind of access that the subset lacks.
    UnsupportedQualifier,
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

/// The type of the components, and their number, for a name such as `float` or `float4`.
pub(crate) fn numeric(name: &str) -> Option<(Prim, usize)> {
    let (stem, len) = with_length(name)?;
    let prim = primitive(stem)?;
    (len == 1 || prim != Prim::Bool && !stem.contains('_')).then_some((prim, len))
}

/// A name without the length of a vector at its end, and that length, or 1 if it has none.
pub(crate) fn with_length(name: &str) -> Option<(&str, usize)> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    match &name[stem.len()..] {
        "" => Some((stem, 1)),
        digits @ ("2" | "3" | "4" | "8" | "16") => Some((stem, digits.parse().ok()?)),
        _ => None,
    }
}

fn word(text: &str) -> Option<Word> {
    Some(match text {
        "global" | "__global" | "private" | "__private" | "__generic" | "restrict"
        | "__restrict" | "__restrict__" | "volatile" | "__volatile__" | "static" | "extern"
        | "inline" | "__inline" | "__inline__" | "__forceinline" | "register" | "kernel"
        | "__kernel" => Word::Ignored,
        "const" | "constant" | "__constant" => Word::Const,
        "__attribute__" | "__attribute" => Word::Attribute,
        "signed" | "unsigned" | "char" | "short" | "int" | "long" => Word::Integer,
        "cfloat_t" => Word::Type(DType::Complex(Prim::F32)),
        "cdouble_t" => Word::Type(DType::Complex(Prim::F64)),
        "void" => Word::Void,
        "struct" | "union" => Word::Struct,
        "enum" => Word::Enum,
        "local" | "__local" | "read_only" | "__read_only" | "write_only" | "__write_only" => {
            Word::UnsupportedQualifier
        }
        "image1d_t" | "image2d_t" | "image3d_t" | "sampler_t" | "event_t" | "atomic_int"
        | "atomic_uint" | "atomic_float" => Word::Unsupported,
        "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "default" | "break"
        | "continue" | "return" | "goto" | "sizeof" | "typedef" => Word::Statement,
        _ if matches!(with_length(text), Some(("half", _))) => Word::Unsupported,
        _ => match numeric(text)? {
            (prim, 1) => Word::Type(DType::Prim(prim)),
            (prim, len) => Word::Vector(prim, len),
        },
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

#[derive(Default)]
struct Qualifiers<'s> {
    is_const: bool,
    unsupported: Option<Span<'s>>,
}

impl<'s> Parser<'s> {
    pub(super) fn sees_name(&self) -> bool {
        let Token { kind, span, .. } = self.peek();
        let is_reserved = match self.is_loopy {
            true if self.is_domain && span.text() == "mod" => true,
            true => matches!(span.text(), "if" | "else" | "for" | "and" | "or" | "not"),
            false => word(span.text()).is_some(),
        };
        kind == Kind::Name && !is_reserved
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
                Some(word) if self.is_loopy => matches!(word, Word::Integer | Word::Type(_)),
                Some(word) => word != Word::Statement,
                None => {
                    let is_pair = second.kind == Kind::Name && !second.starts_line;
                    is_pair || self.type_names.contains(first.text())
                }
            }
    }

    /// Passes any qualifiers, and notes in a type what they mean for it.
    fn qualifiers(&mut self, ty: &mut Qualifiers<'s>) -> Result<()> {
        loop {
            match word(self.peek().text()) {
                Some(Word::Const) => ty.is_const = true,
                Some(Word::UnsupportedQualifier) => ty.unsupported = Some(self.peek().span),
                Some(Word::Ignored) => {}
                Some(Word::Attribute) => {
                    self.advance();
                    self.pass_brackets()?;
                    continue;
                }
                _ => return Ok(()),
            }
            self.advance();
        }
    }

    fn pass_qualifiers(&mut self) -> Result<()> {
        self.qualifiers(&mut Qualifiers::default())
    }

    /// Passes a pair of round brackets, and whatever is in them.
    fn pass_brackets(&mut self) -> Result<()> {
        self.expect("(")?;
        let mut depth = 1;
        while depth > 0 {
            if self.is_done() {
                return Err(self.expected("`)`"));
            }
            depth += i32::from(self.sees("(")) - i32::from(self.sees(")"));
            self.advance();
        }
        Ok(())
    }

    fn type_name(&mut self) -> Result<TypeName<'s>> {
        let (mut qualifiers, mut words) = (Qualifiers::default(), Vec::new());
        self.qualifiers(&mut qualifiers)?;
        let span = self.peek().span;
        while word(self.peek().text()) == Some(Word::Integer) {
            words.push(self.advance().text());
            self.qualifiers(&mut qualifiers)?;
        }
        let base = if words.is_empty() {
            self.base()?
        } else {
            let prim = integer(&words).ok_or_else(|| span.error("these words name no type"))?;
            Base::Builtin(DType::Prim(prim))
        };
        self.qualifiers(&mut qualifiers)?;
        let base = qualifiers.unsupported.map_or(base, Base::Unsupported);
        Ok(TypeName { base, is_const: qualifiers.is_const, is_pointer: false, span })
    }

    fn base(&mut self) -> Result<Base<'s>> {
        let base = match word(self.peek().text()) {
            Some(Word::Type(dtype)) => Base::Builtin(dtype),
            Some(Word::Vector(prim, len)) => Base::Vector(prim, len),
            Some(Word::Void) => Base::Void,
            Some(Word::Unsupported) => Base::Unsupported(self.peek().span),
            Some(Word::Struct) => return self.nested(Self::structure),
            Some(Word::Enum) => return self.enumeration(),
            _ if self.sees_name() => Base::Named,
            _ => return Err(self.expected("a type")),
        };
        self.advance();
        Ok(base)
    }

    /// The name that may follow `struct`, `union` or `enum`.
    fn tag(&mut self) -> Result<Option<Span<'s>>> {
        self.advance();
        self.pass_qualifiers()?;
        if self.sees("{") { Ok(None) } else { self.name().map(Some) }
    }

    fn structure(&mut self) -> Result<Base<'s>> {
        let (is_union, tag) = (self.sees("union"), self.tag()?);
        if !self.eat("{") {
            return Ok(Base::Struct { is_union, tag, members: None });
        }
        let mut members = Vec::new();
        while !self.eat("}") {
            let ty = self.type_name()?;
            members.push(self.declarators(ty, false)?);
        }
        Ok(Base::Struct { is_union, tag, members: Some(self.arena.alloc_slice_copy(&members)) })
    }

    fn enumeration(&mut self) -> Result<Base<'s>> {
        self.tag()?;
        let constant = |parser: &mut Self| {
            Ok((parser.name()?, parser.eat("=").then(|| parser.assignment()).transpose()?))
        };
        Ok(Base::Enum(if self.eat("{") { self.list("}", constant)? } else { &[] }))
    }

    pub(super) fn type_in_brackets(&mut self) -> Result<TypeName<'s>> {
        self.expect("(")?;
        let (ty, is_pointer) = (self.type_name()?, self.star()?);
        self.expect(")").map(|()| TypeName { is_pointer, ..ty })
    }

    fn star(&mut self) -> Result<bool> {
        let is_pointer = self.eat("*");
        self.pass_qualifiers()?;
        if self.sees("*") {
            return Err(self
                .peek()
                .span
                .unsupported("pointers to pointers", "pass a pointer and an offset"));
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
            self.pass_qualifiers()?;
            if self.sees(":") {
                return Err(name.unsupported("bit-fields", "use shifts and masks"));
            }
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
                    return Err(self
                        .peek()
                        .span
                        .unsupported("functions that return pointers", "return an index"));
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
        self.pass_qualifiers()?;
        if !self.sees("{") {
            return self.semicolon().map(|()| None);
        }
        Ok(Some(Function { returns, name, parameters, body: self.body()? }))
    }
}
