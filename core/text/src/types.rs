//! The types of kernel text. A struct is known by its layout, so its name is only for messages.

use std::fmt;
use std::sync::Arc;

use clarray_core::dtype::{DType, Prim};

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Type {
    Void,
    Prim(Prim),
    Complex(Prim),
    Struct(Arc<Struct>),
    Array(Arc<Type>, usize),
}

pub(super) struct Struct {
    name: String,
    pub members: Vec<Member>,
    size: usize,
    prims: Vec<Prim>,
    depth: usize,
}

#[derive(PartialEq, Eq)]
pub(super) struct Member {
    pub name: String,
    pub ty: Type,
    offset: usize,
}

impl PartialEq for Struct {
    fn eq(&self, other: &Struct) -> bool {
        (self.size, &self.members) == (other.size, &other.members)
    }
}

impl Eq for Struct {}

impl Type {
    pub const BOOL: Type = Type::Prim(Prim::Bool);
    pub const LONG: Type = Type::Prim(Prim::I64);

    /// A Rust type. The members of a tuple struct are called `_0`, `_1` and so on.
    pub fn of(dtype: DType) -> Type {
        match dtype {
            DType::Prim(prim) => Type::Prim(prim),
            DType::Complex(prim) => Type::Complex(prim),
            DType::Struct(record) => {
                let members = record.members.iter().map(|member| {
                    let lead = if member.name.starts_with(char::is_numeric) { "_" } else { "" };
                    let (name, ty) = (format!("{lead}{}", member.name), Type::of(member.dtype));
                    Member { name, ty, offset: member.offset }
                });
                Type::with_members(record.name, members.collect(), record.size)
            }
        }
    }

    /// A struct with C's layout.
    pub fn structure(name: &str, declared: Vec<(String, Type)>) -> Type {
        let (mut end, mut align) = (0usize, 1);
        let members = declared.into_iter().map(|(name, ty)| {
            let offset = end.next_multiple_of(ty.align());
            (end, align) = (offset + ty.size(), align.max(ty.align()));
            Member { name, ty, offset }
        });
        Type::with_members(name, members.collect(), end.next_multiple_of(align))
    }

    fn with_members(name: &str, members: Vec<Member>, size: usize) -> Type {
        let prims = members.iter().flat_map(|member| member.ty.prims()).collect();
        let depth = 1 + members.iter().map(|member| member.ty.depth()).max().unwrap_or(0);
        Type::Struct(Arc::new(Struct { name: name.into(), members, size, prims, depth }))
    }

    /// The type of each primitive value in it, in order.
    pub fn prims(&self) -> Vec<Prim> {
        match self {
            Type::Void => Vec::new(),
            &Type::Prim(prim) => vec![prim],
            &Type::Complex(prim) => vec![prim; 2],
            Type::Struct(record) => record.prims.clone(),
            Type::Array(element, len) => element.prims().repeat(*len),
        }
    }

    /// The number of those values.
    pub fn width(&self) -> usize {
        match self {
            Type::Void => 0,
            Type::Prim(_) => 1,
            Type::Complex(_) => 2,
            Type::Struct(record) => record.prims.len(),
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
            Type::Struct(record) => record.size,
            Type::Array(element, len) => element.size() * len,
            _ => self.prims().iter().map(|prim| prim.size()).sum(),
        }
    }

    fn align(&self) -> usize {
        self.prims().iter().map(|prim| prim.size()).max().unwrap_or(1)
    }

    /// The types that it is directly made of, in order.
    pub fn parts(&self) -> Vec<Type> {
        match self {
            Type::Void | Type::Prim(_) => Vec::new(),
            &Type::Complex(prim) => vec![Type::Prim(prim); 2],
            Type::Struct(record) => record.members.iter().map(|member| member.ty.clone()).collect(),
            Type::Array(element, len) => vec![Type::clone(element); *len],
        }
    }

    /// A member's type, and the number of its first primitive value.
    pub fn member(&self, name: &str) -> Option<(Type, usize)> {
        match (self, name) {
            (&Type::Complex(prim), "real" | "x") => Some((Type::Prim(prim), 0)),
            (&Type::Complex(prim), "imag" | "y") => Some((Type::Prim(prim), 1)),
            (Type::Struct(record), _) => {
                let at = record.members.iter().position(|member| member.name == name)?;
                let before = record.members[..at].iter().map(|member| member.ty.width());
                Some((record.members[at].ty.clone(), before.sum()))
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
            Type::Struct(record) => f.write_str(&record.name),
            Type::Array(element, len) => write!(f, "{element}[{len}]"),
        }
    }
}
