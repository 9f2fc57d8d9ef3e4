//! The matrices of a factorisation's step, in global or local memory or in a work-item's registers.

use clarray_core::dense::{self, Matrix as _, Number};
use clarray_core::dtype::Prim;
use clarray_core::ir::{Space, Val};
use clarray_core::math::{Real, Traced};

use crate::schedule::code::{Code, Memory, Record, choose};
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;

/// A float for the algorithms.
pub fn real<'b>(code: Code<'b>, val: Val<'b>) -> Real<Traced<'b>> {
    Real(Traced { val, has_fma: code.draft.target.has_fma || val.ty() != Prim::F32 })
}

pub fn number<'b>(code: Code<'b>, fields: &[Val<'b>]) -> Number<Traced<'b>> {
    Number { re: real(code, fields[0]), im: fields.get(1).map(|&im| real(code, im)) }
}

pub fn fields<'b>(number: Number<Traced<'b>>) -> Vec<Val<'b>> {
    [number.re].into_iter().chain(number.im).map(|part| part.0.val).collect()
}

#[derive(Clone, Copy)]
pub struct Matrix<'h, 'b> {
    code: Code<'b>,
    parts: [Option<Memory<'b>>; 2],
    start: Index<'b>,
    strides: [Index<'b>; 2],
    /// The copy that stands for it, if there is one.
    held: Option<&'h Held<'h, 'b>>,
    is_transposed: bool,
}

impl<'b> Matrix<'_, 'b> {
    /// That of a stream, with its first position and its strides.
    pub fn new(
        streams: &Streams<'b>,
        (stream, start, strides): (usize, Index<'b>, [Index<'b>; 2]),
    ) -> Self {
        let mut ports =
            streams.inputs.iter().chain(&streams.outputs).filter(|port| port.stream == stream);
        let parts = [(); 2].map(|()| streams.memory(*ports.next()?));
        Matrix { code: streams.code, parts, start, strides, held: None, is_transposed: false }
    }

    /// Room for a copy of up to these sides. Its columns have an odd pitch, which spreads a row over the banks.
    pub fn in_local_memory(self, [rows, columns]: [usize; 2]) -> Self {
        let (code, pitch) = (self.code, rows | 1);
        let room = |part: Memory<'b>| code.array("copy", part.ty, Space::Local(pitch * columns));
        let (parts, strides) =
            (self.parts.map(|part| part.map(room)), [1, pitch].map(|it| code.index(it)));
        Matrix { parts, start: code.index(0), strides, ..self }
    }

    fn cell(self, row: Index<'b>, column: Index<'b>) -> [Index<'b>; 2] {
        if self.is_transposed { [column, row] } else { [row, column] }
    }

    fn position(self, [row, column]: [Index<'b>; 2]) -> Index<'b> {
        self.start + column * self.strides[1] + row * self.strides[0]
    }
}

impl<'b> dense::Matrix<Index<'b>, Traced<'b>> for Matrix<'_, 'b> {
    fn get(self, row: Index<'b>, column: Index<'b>) -> Number<Traced<'b>> {
        let cell = self.cell(row, column);
        let Some(held) = self.held else {
            let read = |part: &Memory<'b>| part.read(self.position(cell));
            return number(self.code, &Vec::from_iter(self.parts.iter().flatten().map(read)));
        };
        let each = held.candidates(cell).map(|(is_it, record)| (is_it, record.get()));
        let chosen = each.reduce(|earlier, (is_it, own)| (is_it, choose(is_it, &own, &earlier.1)));
        number(self.code, &chosen.expect("the index is in bounds").1)
    }

    fn set(self, row: Index<'b>, column: Index<'b>, value: Number<Traced<'b>>) {
        let (cell, values) = (self.cell(row, column), fields(value));
        match self.held {
            Some(held) => held
                .candidates(cell)
                .for_each(|(is_it, it)| it.set(&choose(is_it, &values, &it.get()))),
            None => self
                .parts
                .iter()
                .flatten()
                .zip(values)
                .for_each(|(part, it)| part.write(self.position(cell), it)),
        }
    }

    fn t(self) -> Self {
        Matrix { is_transposed: !self.is_transposed, ..self }
    }
}

/// A copy of a matrix in variables.
pub struct Held<'h, 'b> {
    original: Matrix<'h, 'b>,
    cells: Vec<([usize; 2], Record<'b>)>,
}

impl<'h, 'b> Held<'h, 'b> {
    pub fn new(original: Matrix<'h, 'b>, [rows, columns]: [usize; 2]) -> Held<'h, 'b> {
        let code = original.code;
        let cell = |at: usize| {
            let (row, column) = (at % rows, at / rows);
            let first = fields(original.get(code.index(row), code.index(column)));
            ([row, column], Record::new(code, &format!("cell{row}_{column}_"), &first))
        };
        Held { original, cells: (0..rows * columns).map(cell).collect() }
    }

    pub fn matrix(&'h self) -> Matrix<'h, 'b> {
        Matrix { held: Some(self), ..self.original }
    }

    pub fn write_back(&self) {
        let code = self.original.code;
        for ([row, column], record) in &self.cells {
            self.original.set(code.index(*row), code.index(*column), number(code, &record.get()));
        }
    }

    /// The cells that an index may stand for, each with the test for that. Registers have no addresses,
    /// so a row that is found at run time is chosen from all of them. The column is a constant.
    fn candidates(
        &self,
        at: [Index<'b>; 2],
    ) -> impl Iterator<Item = (Option<Val<'b>>, &Record<'b>)> {
        let may_be = move |cell: &[usize; 2]| {
            (0..2).all(|axis| at[axis].constant().is_none_or(|it| it == cell[axis] as u64))
        };
        let cells = self.cells.iter().filter(move |cell| may_be(&cell.0));
        cells.map(move |(cell, record)| {
            (at[0].constant().is_none().then(|| at[0].eq(cell[0])), record)
        })
    }
}
