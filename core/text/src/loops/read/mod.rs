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
mod statements;
mod terms;

use std::rc::Rc;

use bumpalo::Bump;
use clarray_core::error::invalid;
use rustc_hash::FxHashMap;

use super::nest::Nest;
use super::text::Text;
use crate::mistake::Result;
use crate::syntax::domains::Domain;
use crate::syntax::loops::{Item, Rule};
use crate::syntax::{Parser, on_deep_stack};

pub(super) use reader::MAX_SYMBOLS;
use reader::Reader;

/// The syntax of one kernel.
struct Parsed<'s> {
    domains: Vec<Domain<'s>>,
    items: Vec<Item<'s>>,
    rules: FxHashMap<&'s str, Rule<'s>>,
}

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

impl<'s> Reader<'s> {
    fn parse(&mut self, text: &'s Text) -> Result<Rc<Parsed<'s>>> {
        let address = std::ptr::from_ref(text).addr();
        if let Some(parsed) = self.parsed.get(&address) {
            return Ok(parsed.clone());
        }
        let names = match self.nest.texts.is_empty() {
            true => ["domain", "instructions"],
            false => ["domain of a called kernel", "instructions of a called kernel"],
        };
        let domain = self.add_source(names[0], text.domain.clone());
        let instructions = self.add_source(names[1], text.instructions.clone());
        let mut parser = Parser::new(self.arena, []);
        let (domains, mut code) = (parser.domains(domain)?, parser.instructions(instructions)?);
        let mut rules = FxHashMap::default();
        for rule @ Rule { name, .. } in code.rules {
            if rules.insert(name.text(), rule).is_some() {
                return Err(name.error(format!("the rule `{name}` is defined twice")));
            }
        }
        order::sort(&mut code.items, &rules)?;
        let parsed = Rc::new(Parsed { domains, items: code.items, rules });
        self.parsed.insert(address, parsed.clone());
        Ok(parsed)
    }
}
