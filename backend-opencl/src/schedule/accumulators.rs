//! The accumulators of a reduction or a scan: how they are combined, and where they are kept.

use clarray_core::dtype::{DType, Prim};
use clarray_core::ir::{BinaryOp, Intrinsic, Op, Reducer, Space, Val};

use super::code::{Code, Memory, Record, Records};
use super::draft::{Callee, Source};
use super::index::Index;

impl<'b> Code<'b> {
    pub fn reducer(self) -> &'b Reducer {
        let (kernel, stage) = (self.draft.kernel, self.draft.kernel.stages().get(self.stage));
        stage.map(|stage| &stage.reducer).or(kernel.reducer()).expect("there are accumulators")
    }

    /// Whether accumulators may be combined by any tree.
    pub fn is_exact(self) -> bool {
        self.reducer().is_exact
    }

    /// Whether two accumulators give the same in either order.
    pub fn commutes(self) -> bool {
        let operations = Reducer::fieldwise(&self.reducer().combine);
        self.is_exact()
            || operations.is_some_and(|all| {
                all.iter()
                    .all(|pair| matches!(pair.0, BinaryOp::Add | BinaryOp::Min | BinaryOp::Max))
            })
    }

    pub fn neutral(self) -> Vec<Val<'b>> {
        self.call(Callee::Neutral, "nothing", &[])
    }

    pub fn combine(self, earlier: &[Val<'b>], later: &[Val<'b>]) -> Vec<Val<'b>> {
        self.call(Callee::Combine, "both", &[earlier, later].concat())
    }

    /// Combines the accumulator in some variables with a later one.
    pub fn append(self, earlier: &Record<'b>, later: &[Val<'b>]) {
        earlier.set(&self.combine(&earlier.get(), later));
    }

    /// The same for one in an array.
    pub fn append_at(self, earlier: &Records<'b>, index: Index<'b>, later: &[Val<'b>]) {
        earlier.write(index, &self.combine(&earlier.read(index), later));
    }

    /// Combines one in an array with an earlier one.
    pub fn prepend_at(self, earlier: &[Val<'b>], later: &Records<'b>, index: Index<'b>) {
        later.write(index, &self.combine(earlier, &later.read(index)));
    }

    /// An accumulator in variables, which starts as the neutral one.
    pub fn accumulator(self, name: &str) -> Record<'b> {
        Record::new(self, name, &self.neutral())
    }

    /// An array of accumulators.
    pub fn accumulators(self, name: &str, space: Space) -> Records<'b> {
        Records::new(self, name, &self.reducer().neutral.result_types(), space)
    }
}

/// Whether joining two accumulators takes a division, as for a variance. That costs nothing only where a compiler knows the counts.
pub fn divides(reducer: &Reducer) -> bool {
    reducer.combine.has(|op| op == Op::Binary(BinaryOp::Div))
}

/// The bits of a value, in an unsigned type that is at least as wide.
pub fn to_bits(value: Val<'_>, bits: Prim) -> Val<'_> {
    let ty = value.ty();
    if ty.is_float() { value.bitcast(ty.unsigned()).cast(bits) } else { value.cast(bits) }
}

/// The value of some type that has these low bits.
pub fn from_bits(bits: Val<'_>, ty: Prim) -> Val<'_> {
    if ty.is_float() { bits.cast(ty.unsigned()).bitcast(ty) } else { bits.cast(ty) }
}

/// The values that a warp's shuffle brings from another work-item, a word at a time.
pub fn shuffled<'b>(
    code: Code<'b>,
    shuffle: &'static Intrinsic,
    values: &[Val<'b>],
    by: Index<'b>,
) -> Vec<Val<'b>> {
    let word =
        |word: Index<'b>| code.intrinsic(shuffle, &[word.cast(Prim::U32).0, by.cast(Prim::U32).0]);
    let one = |&value: &Val<'b>| {
        let is_wide = value.ty().size() == 8;
        let bits = Index(to_bits(value, if is_wide { Prim::U64 } else { Prim::U32 }));
        let other = if is_wide { word(bits >> 32).wide() << 32 | word(bits) } else { word(bits) };
        from_bits(other.0, value.ty())
    };
    values.iter().map(one).collect()
}

/// Accumulators in scratch memory, which one launch leaves for the next. Each field is the bits
/// in one word of the widest field's size, so that one parameter serves any accumulator.
pub struct Partials<'b> {
    words: Memory<'b>,
    types: Vec<Prim>,
}

impl<'b> Partials<'b> {
    pub fn new(code: Code<'b>) -> Partials<'b> {
        let types = code.draft.kernel.body.result_types();
        let widest = types.iter().max_by_key(|ty| ty.size()).expect("an accumulator has a field");
        let word = DType::Prim(widest.unsigned());
        Partials {
            words: code.buffer("partials", word, 0, (Space::Output, Source::Scratch)),
            types,
        }
    }

    fn word(&self, index: Index<'b>, field: usize) -> Index<'b> {
        let fields = self.types.len();
        if fields == 1 { index } else { index.wide() * fields + field }
    }

    pub fn read(&self, index: Index<'b>) -> Vec<Val<'b>> {
        let read = |(field, &ty)| from_bits(self.words.read(self.word(index, field)), ty);
        self.types.iter().enumerate().map(read).collect()
    }

    pub fn write(&self, index: Index<'b>, values: &[Val<'b>]) {
        for (field, &value) in values.iter().enumerate() {
            self.words.write(self.word(index, field), to_bits(value, self.words.ty));
        }
    }
}
