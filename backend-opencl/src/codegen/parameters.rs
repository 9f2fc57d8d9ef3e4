//! A kernel's parameters. Each is declared and given its argument here, so the two agree.

use std::collections::HashSet;

use clarray_core::backend::{Buffer, Launch};
use clarray_core::ir::{GroupOp, KernelIr, Op, Stream};

use super::c_type;
use super::function::implied_names;
use super::records::pointee;
use super::streams::stream_name;
use crate::quirks::passed_as;
use crate::schedule::{Design, Grid};

pub struct Parameter {
    pub(super) declaration: String,
    pub(super) name: String,
    /// The bytes of a number.
    pub size: usize,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    Stream(usize),
    Offset(usize),
    Stride(usize, usize),
    Len(usize),
    Uniform(usize),
    Table(usize),
    TableLen(usize),
    Faults,
    /// Local memory, which the kernel declares and is not given.
    Tile(usize),
    Scratch,
    FirstGroup,
    Grid(fn(&Grid) -> usize),
}

pub enum Argument<'a> {
    /// `None` if this launch does not use the parameter.
    Buffer(Option<&'a dyn Buffer>),
    Bits(u64),
    /// Where each piece of a launch starts.
    FirstGroup,
}

impl Parameter {
    fn new(ty: &str, name: String, size: usize, source: Source) -> Parameter {
        let gap = if ty.ends_with('*') { "" } else { " " };
        Parameter { declaration: format!("{ty}{gap}{name}"), name, size, source }
    }

    /// Whether an instruction of a scalar function uses it.
    pub(super) fn is_used_by(&self, op: Op) -> bool {
        match self.source {
            Source::Uniform(uniform) => op == Op::Uniform(uniform),
            Source::Table(table) | Source::TableLen(table) => op.table() == Some(table),
            Source::Tile(tile) => matches!(op, Op::Group(op) if op.tile() == Some(tile)),
            Source::FirstGroup => op == Op::Group(GroupOp::Number),
            Source::Faults => op.uses_fault_log(),
            _ => false,
        }
    }

    pub fn argument<'a>(&self, launch: &Launch<'a>, grid: &Grid) -> Argument<'a> {
        let geometry = launch.geometry;
        match self.source {
            Source::Stream(stream) => Argument::Buffer(launch.streams[stream]),
            Source::Offset(stream) => Argument::Bits(geometry.offset(stream) as u64),
            Source::Stride(stream, axis) => Argument::Bits(geometry.stride(stream, axis) as u64),
            Source::Len(axis) => Argument::Bits(geometry.dims()[axis] as u64),
            Source::Uniform(uniform) => Argument::Bits(launch.uniforms[uniform].bits()),
            Source::Table(table) => Argument::Buffer(Some(launch.tables[table].0)),
            Source::TableLen(table) => Argument::Bits(launch.tables[table].1 as u64),
            Source::Tile(_) => unreachable!("a tile is no argument"),
            Source::Faults => Argument::Buffer(launch.faults),
            Source::Scratch => Argument::Buffer(launch.scratch),
            Source::FirstGroup => Argument::FirstGroup,
            Source::Grid(field) => Argument::Bits(field(grid) as u64),
        }
    }
}

fn pointer(element: &str, written: bool) -> String {
    format!("global {}{element} *", if written { "" } else { "const " })
}

/// What the scalar functions can use besides their arguments.
pub(super) fn environment(ir: &KernelIr) -> Vec<Parameter> {
    let mut all = Vec::new();
    for (i, &ty) in ir.uniforms.iter().enumerate() {
        let ty = passed_as(ty);
        all.push(Parameter::new(c_type(ty), format!("scalar{i}"), ty.size(), Source::Uniform(i)));
    }
    for (i, table) in ir.tables.iter().enumerate() {
        let ty = pointer(&pointee(ir, table.dtype), table.written);
        all.push(Parameter::new(&ty, format!("table{i}"), 0, Source::Table(i)));
        all.push(Parameter::new("ulong", format!("table{i}_len"), 8, Source::TableLen(i)));
    }
    for (i, &(ty, _)) in ir.work_group().iter().flat_map(|group| &group.tiles).enumerate() {
        let ty = format!("local {} *", c_type(ty));
        all.push(Parameter::new(&ty, format!("tile{i}"), 0, Source::Tile(i)));
    }
    if ir.work_group().is_some() {
        all.push(Parameter::new("ulong", "first_group".into(), 8, Source::FirstGroup));
    }
    if ir.can_fault() {
        all.push(Parameter::new("global uint *", "faults".into(), 0, Source::Faults));
    }
    all
}

/// The parameters of a kernel that does nothing but call the body.
pub(super) fn of_body(ir: &KernelIr) -> Vec<Parameter> {
    let mut all = environment(ir);
    all.retain(|p| !matches!(p.source, Source::Tile(_)) && ir.body.has(|op| p.is_used_by(op)));
    all
}

/// The parameters that the body of a kernel names. Setting one that it does not costs time.
pub(super) fn used_in(body: &str, ir: &KernelIr, design: &Design) -> Vec<Parameter> {
    let index =
        |name, source| Parameter::new("index_t", name, if design.wide { 8 } else { 4 }, source);
    let rank = design.class.kept + design.class.reduced;
    let mut all = Vec::new();
    for (i, &stream) in ir.streams.iter().enumerate() {
        let name = stream_name(ir, i);
        if stream != Stream::Position {
            let ty = pointer(&pointee(ir, stream.dtype()), stream.is_output());
            all.push(Parameter::new(&ty, name.clone(), 0, Source::Stream(i)));
        }
        all.push(index(format!("{name}_offset"), Source::Offset(i)));
        all.extend(
            (0..rank).map(|axis| index(format!("{name}_stride{axis}"), Source::Stride(i, axis))),
        );
    }
    all.extend(environment(ir));
    all.push(Parameter::new("global result_t *", "partials".into(), 0, Source::Scratch));
    all.push(Parameter::new("global uint *", "board".into(), 0, Source::Scratch));
    all.extend((0..rank).map(|axis| index(format!("len{axis}"), Source::Len(axis))));
    all.push(index("first_group".into(), Source::FirstGroup));
    macro_rules! grid {
        ($($field:ident)*) => { [$(index(stringify!($field).into(), Source::Grid(|grid| grid.$field))),*] };
    }
    all.extend(
        grid!(batch work band_shift shift pieces slots slot_groups vectors steps parts part_len),
    );

    let code = body.lines().filter(|line| !line.trim_start().starts_with("//"));
    let words: HashSet<&str> =
        code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
    let implied = implied_names(ir);
    all.retain(|p| words.contains(p.name.as_str()) || implied.contains(&p.name));
    all
}
