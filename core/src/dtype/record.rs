//! An element as a record of primitive fields. The layout of a user's struct is a constant of the
//! type, so there is nothing to register.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::Prim;

/// The most primitive values that a struct holds, those of nested ones included. Each is a
/// register in a kernel, and an argument if the struct is passed as a scalar.
const MAX_FIELDS: usize = 64;

/// One primitive part of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its type.
    pub prim: Prim,
    /// Its distance in bytes from the start of the element.
    pub offset: usize,
}

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DType {
    /// One primitive value.
    Prim(Prim),
    /// A real and an imaginary part of the given float type.
    Complex(Prim),
    /// A struct of the user's.
    Struct(&'static Record),
}

/// For each primitive type, two fields of it side by side.
static PAIRS: [[Field; 2]; Prim::ALL.len()] = {
    let mut pairs = [[Field { prim: Prim::Bool, offset: 0 }; 2]; Prim::ALL.len()];
    let mut i = 0;
    while i < pairs.len() {
        let prim = Prim::ALL[i];
        pairs[i] = [Field { prim, offset: 0 }, Field { prim, offset: prim.size() }];
        i += 1;
    }
    pairs
};

impl DType {
    /// The type of masks.
    pub const BOOL: DType = DType::Prim(Prim::Bool);
    /// The type of indices and counts.
    pub const INDEX: DType = DType::Prim(Prim::U64);

    /// The primitive parts, in order.
    pub const fn fields(self) -> &'static [Field] {
        match self {
            DType::Prim(prim) => PAIRS[prim as usize].split_at(1).0,
            DType::Complex(prim) => &PAIRS[prim as usize],
            DType::Struct(record) => record.fields(),
        }
    }

    /// The size of an element in bytes.
    pub const fn size(self) -> usize {
        match self {
            DType::Prim(prim) => prim.size(),
            DType::Complex(prim) => 2 * prim.size(),
            DType::Struct(record) => record.size,
        }
    }

    /// The type of each primitive part, in order.
    pub fn prims(self) -> impl Iterator<Item = Prim> + Clone {
        self.fields().iter().map(|field| field.prim)
    }

    /// The type that every field of a number or a `bool` has.
    pub const fn part(self) -> Prim {
        match self {
            DType::Prim(prim) | DType::Complex(prim) => prim,
            DType::Struct(_) => panic!("a struct's fields have no common type"),
        }
    }

    /// Whether this is a struct.
    pub const fn is_struct(self) -> bool {
        matches!(self, DType::Struct(_))
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        matches!(self, DType::Complex(_))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DType::Prim(prim) => write!(f, "{prim}"),
            DType::Complex(prim) => write!(f, "Complex<{prim}>"),
            DType::Struct(record) => f.write_str(record.name),
        }
    }
}

/// One member of a struct, as it was declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// Its name, or in a tuple struct its number.
    pub name: &'static str,
    /// Its type.
    pub dtype: DType,
    /// Its distance in bytes from the start of the struct.
    pub offset: usize,
}

/// A struct. Two are the same type to the engine if they agree in everything here.
pub struct Record {
    /// The Rust name, without its module or parameters.
    pub name: &'static str,
    /// The size in bytes, with any padding.
    pub size: usize,
    /// The members, in order.
    pub members: &'static [Member],
    fields: [Field; MAX_FIELDS],
    count: usize,
}

impl Record {
    /// Describes a struct.
    ///
    /// # Panics
    /// If it is empty or too large, or a device could not address one of its fields. The derive
    /// calls this in a constant, so that is an error when the program is compiled.
    pub const fn new(name: &'static str, size: usize, members: &'static [Member]) -> Record {
        let (mut fields, mut count) = ([Field { prim: Prim::Bool, offset: 0 }; MAX_FIELDS], 0);
        let mut member = 0;
        while member < members.len() {
            let (inner, mut at) = (members[member].dtype.fields(), 0);
            while at < inner.len() {
                let (prim, offset) = (inner[at].prim, members[member].offset + inner[at].offset);
                assert!(count < MAX_FIELDS, "an element holds at most 64 primitive values");
                assert!(
                    offset.is_multiple_of(prim.size()) && size.is_multiple_of(prim.size()),
                    "OpenCL aligns each value to its size, and this struct does not: reorder its \
                     fields, or add one as padding"
                );
                fields[count] = Field { prim, offset };
                (count, at) = (count + 1, at + 1);
            }
            member += 1;
        }
        assert!(count > 0, "an element needs at least one field");
        Record { name, size, members, fields, count }
    }

    /// The primitive values, with nested structs and complex numbers opened up.
    pub const fn fields(&self) -> &[Field] {
        self.fields.split_at(self.count).0
    }

    /// The member of this name, and the number of its first primitive value.
    pub fn member(&self, name: &str) -> Option<(&Member, usize)> {
        let at = self.members.iter().position(|member| member.name == name)?;
        let before = self.members[..at].iter().map(|member| member.dtype.fields().len());
        Some((&self.members[at], before.sum()))
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Record) -> bool {
        std::ptr::eq(self, other)
            || (self.name, self.size, self.members) == (other.name, other.size, other.members)
    }
}

impl Eq for Record {}

impl Hash for Record {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.name, self.size, self.count).hash(hasher);
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let member = |member: &Member| format!("{}: {}", member.name, member.dtype);
        let members: Vec<String> = self.members.iter().map(member).collect();
        write!(f, "{} {{ {} }}", self.name, members.join(", "))
    }
}
