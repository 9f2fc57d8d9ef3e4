//! The types of kernel text. A struct is known by its layout, so its name is only for messages.

use std::fmt;
use std::sync::Arc;

use clarray_core::dtype::{DType, Field, Prim};

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Type {
    Void,
    Prim(Prim),
    Complex(Prim),
    /// One of three components has the size of four.
    Vector(Prim, usize),
    Struct(Arc<Struct>),
    Array(Arc<Type>, usize),
}

/// A struct or a union.
pub(super) struct Struct {
    name: String,
    pub members: Vec<Member>,
    pub is_union: bool,
    size: usize,
    align: usize,
    fields: Vec<Field>,
    depth: usize,
}

#[derive(PartialEq, Eq)]
pub(super) struct Member {
    pub name: String,
    pub ty: Type,
    pub offset: usize,
}

impl PartialEq for Struct {
    fn eq(&self, other: &Struct) -> bool {
        (self.size, &self.members) == (other.size, &other.members)
    }
}

impl Eq for Struct {}

/// `count` values of one type, side by side.
fn run_of(prim: Prim, count: usize) -> Vec<Field> {
    (0..count).map(|at| Field { prim, offset: at * prim.size() }).collect()
}

/// The fields of a value that lies `by` bytes further on.
pub(super) fn moved(fields: Vec<Field>, by: usize) -> impl Iterator<Item = Field> {
    fields.into_iter().map(move |field| Field { offset: field.offset + by, ..field })
}

/// What the text calls a member of a Rust struct. Those of a tuple struct are `_0`, `_1` and so on.
fn c_name(name: &str) -> String {
    format!("{}{name}", if name.starts_with(char::is_numeric) { "_" } else { "" })
}

impl Type {
    pub const BOOL: Type = Type::Prim(Prim::Bool);
    pub const INT: Type = Type::Prim(Prim::I32);
    pub const LONG: Type = Type::Prim(Prim::I64);

    /// A Rust type.
    pub fn of(dtype: DType) -> Type {
        match dtype {
            DType::Prim(prim) => Type::Prim(prim),
            DType::Complex(prim) => Type::Complex(prim),
            DType::Struct(record) => {
                let members = record.members.iter().map(|member| Member {
                    name: c_name(member.name),
                    ty: Type::of(member.dtype),
                    offset: member.offset,
                });
                Type::with_members(record.name, members.collect(), record.size, false)
            }
        }
    }

    /// A vector, or for a length of 1 a number.
    pub fn vector(prim: Prim, len: usize) -> Type {
        if len == 1 { Type::Prim(prim) } else { Type::Vector(prim, len) }
    }

    /// A struct or a union with C's layout.
    pub fn structure(name: &str, declared: Vec<(String, Type)>, is_union: bool) -> Type {
        let (mut end, mut align) = (0usize, 1);
        let members = declared.into_iter().map(|(name, ty)| {
            let offset = if is_union { 0 } else { end.next_multiple_of(ty.align()) };
            (end, align) = (end.max(offset + ty.size()), align.max(ty.align()));
            Member { name, ty, offset }
        });
        Type::with_members(name, members.collect(), end.next_multiple_of(align), is_union)
    }

    fn with_members(name: &str, members: Vec<Member>, size: usize, is_union: bool) -> Type {
        let all = members.iter().flat_map(|member| moved(member.ty.fields(), member.offset));
        let mut fields: Vec<Field> = all.collect();
        // A union is kept as words, of which each number in it has a whole number.
        if let Some(least) = fields.iter().map(|field| field.prim).min_by_key(|prim| prim.size())
            && is_union
        {
            fields = run_of(word(least), size / least.size());
        }
        let depth = 1 + members.iter().map(|member| member.ty.depth()).max().unwrap_or(0);
        let align = members.iter().map(|member| member.ty.align()).max().unwrap_or(1);
        let name = name.into();
        Type::Struct(Arc::new(Struct { name, members, is_union, size, align, fields, depth }))
    }

    /// Whether a value of a Rust type can stand for one of this type. A vector, an array or a union
    /// takes any that has its numbers in their places.
    pub fn accepts(&self, dtype: DType) -> bool {
        match (self, dtype) {
            (Type::Struct(own), DType::Struct(record)) if !own.is_union => {
                let mut pairs = own.members.iter().zip(record.members);
                (own.size, own.members.len()) == (record.size, record.members.len())
                    && pairs.all(|(own, other)| {
                        (own.offset, &own.name) == (other.offset, &c_name(other.name))
                            && own.ty.accepts(other.dtype)
                    })
            }
            (&Type::Prim(prim), _) => dtype == DType::Prim(prim),
            (&Type::Complex(prim), _) => dtype == DType::Complex(prim),
            (Type::Struct(own), _) if !own.is_union => false,
            _ => self.size() == dtype.size() && self.fields() == dtype.fields(),
        }
    }

    /// Each primitive value in it, in order.
    pub fn fields(&self) -> Vec<Field> {
        match self {
            Type::Void => Vec::new(),
            &(Type::Prim(prim) | Type::Complex(prim) | Type::Vector(prim, _)) => {
                run_of(prim, self.width())
            }
            Type::Struct(record) => record.fields.clone(),
            Type::Array(element, len) => {
                let (fields, size) = (element.fields(), element.size());
                (0..*len).flat_map(|at| moved(fields.clone(), at * size)).collect()
            }
        }
    }

    /// The type of each of those values.
    pub fn prims(&self) -> Vec<Prim> {
        self.fields().iter().map(|field| field.prim).collect()
    }

    /// The number of those values.
    pub fn width(&self) -> usize {
        match self {
            Type::Void => 0,
            Type::Prim(_) => 1,
            Type::Complex(_) => 2,
            Type::Vector(_, len) => *len,
            Type::Struct(record) => record.fields.len(),
            Type::Array(element, len) => element.width().saturating_mul(*len),
        }
    }

    /// How many structs and arrays lie one inside another.
    pub fn depth(&self) -> usize {
        match self {
            Type::Struct(record) => record.depth,
            Type::Array(element, _) => 1 + element.depth(),
            _ => 0,
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Type::Void => 0,
            Type::Prim(prim) | Type::Complex(prim) | Type::Vector(prim, _) => {
                prim.size() * self.width().next_power_of_two()
            }
            Type::Struct(record) => record.size,
            Type::Array(element, len) => element.size() * len,
        }
    }

    fn align(&self) -> usize {
        match self {
            Type::Complex(prim) => prim.size(),
            Type::Struct(record) => record.align,
            Type::Array(element, _) => element.align(),
            _ => self.size().max(1),
        }
    }

    /// The types that it is directly made of, in order.
    pub fn parts(&self) -> Vec<Type> {
        match self {
            Type::Void | Type::Prim(_) => Vec::new(),
            &(Type::Complex(prim) | Type::Vector(prim, _)) => vec![Type::Prim(prim); self.width()],
            Type::Struct(record) => record.members.iter().map(|member| member.ty.clone()).collect(),
            Type::Array(element, len) => vec![Type::clone(element); *len],
        }
    }

    /// A member's type, and its distance in bytes from the start.
    pub fn member(&self, name: &str) -> Option<(Type, usize)> {
        match (self, name) {
            (&Type::Complex(prim), "real" | "x" | "s0") => Some((Type::Prim(prim), 0)),
            (&Type::Complex(prim), "imag" | "y" | "s1") => Some((Type::Prim(prim), prim.size())),
            (Type::Struct(record), _) => {
                let member = record.members.iter().find(|member| member.name == name)?;
                Some((member.ty.clone(), member.offset))
            }
            _ => None,
        }
    }

    /// The name in backticks, and for a struct everything that tells it from another.
    pub fn describe(&self) -> String {
        let Type::Struct(record) = self else { return format!("`{self}`") };
        let member = |m: &Member| format!("{} {} at byte {}", m.ty.describe(), m.name, m.offset);
        let members: Vec<String> = record.members.iter().map(member).collect();
        format!("`{self}` ({}; {} bytes)", members.join(", "), record.size)
    }
}

/// The unsigned integer that has the size of a type.
pub(super) fn word(prim: Prim) -> Prim {
    if prim == Prim::Bool { Prim::U8 } else { prim.unsigned() }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [&str; Prim::ALL.len()] = [
            "bool", "char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "float",
            "double",
        ];
        match self {
            Type::Void => f.write_str("void"),
            &Type::Prim(prim) => f.write_str(NAMES[prim as usize]),
            &Type::Complex(prim) => write!(f, "c{}_t", NAMES[prim as usize]),
            &Type::Vector(prim, len) => write!(f, "{}{len}", NAMES[prim as usize]),
            Type::Struct(record) => f.write_str(&record.name),
            Type::Array(element, len) => write!(f, "{element}[{len}]"),
        }
    }
}
