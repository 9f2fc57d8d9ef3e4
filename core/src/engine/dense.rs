//! Runs a step of a factorisation on each matrix of a stack.

use super::graph::{Graph, Node};
use super::job::Job;
pub use crate::dense::BLOCK;
use crate::device::Device;
use crate::dtype::Literal;
use crate::error::Result;
use crate::few::Few;
use crate::geometry::NARROW;
use crate::ir::{Dense, DenseStep, Sharing};
use crate::layout::Layout;
use crate::lower::Form;

/// The columns after which a factorisation updates the rest of its matrix.
pub const PANEL: usize = 8 * BLOCK;
/// The longest side of a matrix that fits the registers of a work-item.
pub const SMALL: usize = 8;
/// The heights of the panels that LU has programs for.
const HEIGHTS: [u16; 5] = [64, 1024, 4096, 8192, 16_384];
/// The fewest small matrices that are worth a program for their own size.
const MANY: usize = 64;

/// The most iterations that all the loops of one worker may take in a step.
pub fn most_iterations(device: &Device) -> usize {
    device.state.lone_group.map_or(usize::MAX, |group| group.iterations)
}

/// Runs a step on views of one type, whose last two axes are matrices. The caller has the sole use of
/// the outputs, which have one stack. The inputs come first, broadcast to that stack. No element that a step
/// reads through an input is one that it writes.
pub fn run(step: DenseStep, operands: &[&Graph], count: usize) -> Result<()> {
    let inputs = step.operands()[0];
    let (device, first) = (operands[inputs].checked_device()?, operands[inputs]);
    let &[ref stack @ .., rows, columns] = first.shape() else { unreachable!("it has matrices") };
    if first.layout.is_empty() {
        return Ok(());
    }
    let start = |it: &&Graph| it.layout.select_axes(0..it.shape().len() - 2);
    let starts = Few::<Layout, 4>::from_iter(operands.iter().map(start));
    let (mut roots, mut outputs, mut is_wide) = (Vec::new(), Few::<_, 4>::new(), false);
    for (at, (operand, start)) in operands.iter().zip(&starts).enumerate() {
        let storage = operand.storage()?;
        is_wide |= storage.bytes / operand.dtype.size() >= NARROW;
        match at < inputs {
            true => roots.push(operand.view(start.clone())),
            false => outputs.push((&**storage, start)),
        }
    }
    let strides = operands.iter().flat_map(|it| &it.layout.strides[it.shape().len() - 2..]);
    let numbers = [rows, columns].into_iter().chain(strides.map(|&it| it as usize)).chain([count]);
    roots.extend(numbers.map(|number| Node::scalar(number as u64)));
    roots.push(Node::literal(Literal::of(first.dtype.part(), 0.0)).cast(first.dtype));

    let is_small = rows.max(columns) <= SMALL && starts[inputs].len() >= MANY;
    let in_registers = Sharing::InRegisters([rows as u8, columns as u8]);
    let sharing = match step {
        _ if device.state.lone_group.is_none() => Sharing::Alone,
        DenseStep::Exchange => Sharing::Group(BLOCK as u16),
        DenseStep::Secular(_) => Sharing::Alone,
        _ if is_small => in_registers,
        DenseStep::Substitute { .. } if starts[inputs].len() < MANY => Sharing::Group(BLOCK as u16),
        DenseStep::Substitute { .. } if rows == BLOCK => in_registers,
        DenseStep::Substitute { .. } | DenseStep::Solve => Sharing::Alone,
        DenseStep::Lu if let Some(most) = HEIGHTS.into_iter().find(|&most| rows <= most.into()) => {
            Sharing::Panel(most)
        }
        DenseStep::Lu | DenseStep::Householder | DenseStep::Tridiagonal if rows > 1024 => {
            Sharing::Group(1024)
        }
        DenseStep::Householder | DenseStep::Tridiagonal if columns > SMALL => Sharing::Group(512),
        DenseStep::Cholesky if columns > SMALL && starts[inputs].len() < MANY => {
            Sharing::Group(1024)
        }
        DenseStep::Cholesky if starts[inputs].len() >= 16 * MANY => Sharing::Group(32),
        DenseStep::Jacobi | DenseStep::Cholesky if columns > SMALL => Sharing::Group(256),
        _ => Sharing::Group(if rows <= BLOCK { 32 } else { 256 }),
    };
    let (roots, form) = (&Vec::from_iter(&roots), Form::Dense(Dense { step, sharing, is_wide }));
    Job { device, shape: stack, roots, outputs: &outputs, form, axes: &[] }.run_or_refuse()
}
