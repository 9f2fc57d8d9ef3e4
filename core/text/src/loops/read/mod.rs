//! From Loopy's notation to a nest.
//!
//! `order` sorts the instructions and `expand` writes out rules and calls. `statements` and `terms`
//! then find what each instruction computes and in which loops, and `arrange` nests those.

mod arrange;
mod barriers;
mod domains;
mod expand;
mod order;
mod reader;
mod reductions;
mod statement;
mod statements;
mod terms;

use bumpalo::Bump;
use clarray_core::error::invalid;
use rustc_hash::FxHashMap;

use super::nest::Nest;
use super::text::Text;
use crate::mistake::Result;
use crate::syntax::on_deep_stack;

pub(super) use reader::MAX_SYMBOLS;
use reader::Reader;

pub(super) fn read(text: &Text) -> Result<Nest> {
    on_deep_stack(|| {
        let arena = Bump::new();
        let (mut reader, mut statements) = (Reader::new(&arena), Vec::new());
        reader.kernel(text, 0, FxHashMap::default(), &Default::default(), &mut statements)?;
        reader.nest.body = reader.arrange(statements)?;
        if reader.nest.body.is_empty() {
            return Err(invalid("parse", "a loop kernel needs an instruction".into()).into());
        }
        Ok(reader.nest)
    })
}
