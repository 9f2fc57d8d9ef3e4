//! The transformations, on a nest. Whether the tags can be honoured is for its plan to say.

use clarray_core::error::{Result, invalid};

use super::affine::{Affine, LARGEST, Symbol};
use super::dependence::Region;
use super::nest::{Loop, Name, Nest, Node, Role, Tag, Term, listed};
use super::polyhedron::distribute;
use super::read::MAX_SYMBOLS;

/// The items of a list with commas between them.
fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn parse_tag(text: &str) -> Option<Tag> {
    let axis = |digit: &str| digit.parse().ok().filter(|&axis| axis < 3);
    Some(match text.split_once('.').unwrap_or((text, "")) {
        ("g", digit) => Tag::Group(axis(digit)?),
        ("l", digit) => Tag::Local(axis(digit)?),
        ("ilp", "" | "unr") => Tag::Ilp,
        ("unr" | "unroll", "") => Tag::Unroll,
        ("for" | "seq" | "sequential", "") => Tag::Sequential,
        _ => return None,
    })
}

/// Nests loops with these bounds around `body`.
fn chain(vars: &[Symbol], bounds: Vec<Affine>, body: Vec<Node>) -> Node {
    let loops = vars.iter().zip(distribute(bounds, vars)).rev();
    loops.fold(body, |body, (&var, bounds)| vec![Node::Loop(Loop { var, bounds, body })]).remove(0)
}

/// The loops from `node` inwards that hold nothing but the next, and what the last holds.
fn perfect(node: &Node) -> (Vec<&Loop>, &[Node]) {
    let (mut loops, mut body) = (Vec::new(), std::slice::from_ref(node));
    while let [Node::Loop(each)] = body {
        loops.push(each);
        body = &each.body;
    }
    (loops, body)
}

fn split(node: &mut Node, var: Symbol, [outer, inner]: [Symbol; 2], factor: i128) {
    node.children_mut().iter_mut().for_each(|child| split(child, var, [outer, inner], factor));
    if let Node::Loop(each) = node
        && each.var == var
    {
        let within = [Affine::of(inner), -Affine::of(inner) + (factor - 1)];
        let bounds = [&each.bounds[..], &within].concat();
        *node = chain(&[outer, inner], bounds, std::mem::take(&mut each.body));
    }
}

impl Nest {
    fn substitute(&mut self, operation: &'static str, symbol: Symbol, by: &Affine) -> Result<()> {
        let mut is_too_large = by.is_too_large();
        for node in &mut self.body {
            node.rewrite(&mut |affine| {
                if !is_too_large {
                    *affine = affine.substitute(symbol, by);
                    is_too_large = affine.is_too_large();
                }
            });
        }
        let reason =
            || format!("`{}` would bring a number beyond 2^48 into a bound", self.name(symbol));
        if is_too_large { Err(invalid(operation, reason())) } else { Ok(()) }
    }

    pub fn split(&mut self, name: &str, factor: usize) -> Result<()> {
        const NAME: &str = "split_iname";
        let (var, factor) = (self.iname(NAME, name.trim())?, factor as i128);
        let parts = [self.symbols.len(), self.symbols.len() + 1];
        let names = ["outer", "inner"].map(|part| format!("{}_{part}", self.name(var)));
        let refuse = |reason: String| Err(invalid(NAME, reason));
        if !(1..=LARGEST).contains(&factor) {
            return refuse(format!("`{name}` cannot be split into tiles of {factor}"));
        } else if self.is_ragged(var) {
            return refuse(format!("the bounds of `{name}` depend on data, so it cannot be split"));
        } else if self.tag(var).is_some() {
            return refuse(format!("`{name}` has a tag; split it before it is tagged"));
        } else if let Some(taken) =
            names.iter().find(|new| self.symbol(new).or(self.array(new)).is_some())
        {
            return refuse(format!("the name `{taken}` is taken"));
        } else if parts[1] >= MAX_SYMBOLS {
            return refuse(format!("a kernel has at most {MAX_SYMBOLS} loops and scalars"));
        }
        self.symbols[var].role = Role::Split(parts);
        self.symbols.extend(names.map(|text| Name::new(text, Role::Loop(None))));
        self.substitute(NAME, var, &(Affine::of(parts[0]) * factor + Affine::of(parts[1])))?;
        self.body.iter_mut().for_each(|node| split(node, var, parts, factor));
        Ok(())
    }

    pub fn set_tags(&mut self, tags: &str) -> Result<()> {
        const NAME: &str = "tag_inames";
        for item in items(tags) {
            let (name, text) = item.split_once(':').unwrap_or((item, ""));
            let (name, text) = (name.trim(), text.trim());
            let (var, tag) = (self.iname(NAME, name)?, parse_tag(text));
            if tag.is_none() {
                let known = "`g.0` to `g.2`, `l.0` to `l.2`, `ilp`, `unr` and `seq`";
                return Err(invalid(
                    NAME,
                    format!("`{name}` cannot be tagged `{text}`; the tags are {known}"),
                ));
            } else if self.tag(var).is_some() && self.tag(var) != tag {
                return Err(invalid(NAME, format!("`{name}` has another tag already")));
            }
            self.symbols[var].role = Role::Loop(tag);
        }
        Ok(())
    }

    pub fn prioritize(&mut self, order: &str) -> Result<()> {
        const NAME: &str = "prioritize_loops";
        let mut wanted = Vec::new();
        for name in items(order) {
            if wanted.contains(&self.iname(NAME, name)?) {
                return Err(invalid(NAME, format!("`{name}` is listed twice")));
            }
            wanted.push(self.iname(NAME, name)?);
        }
        // Loops that run at once have no order.
        wanted.retain(|&var| !self.tag(var).is_some_and(Tag::is_hardware));
        let reordered = self.body.iter().map(|node| self.reorder(node, &[], &wanted));
        self.body = reordered.collect::<Result<_, _>>().map_err(|reason| {
            invalid(NAME, format!("that order could change the answer: {reason}"))
        })?;
        for (_, loops) in self.sites() {
            let rank = |each: &&Loop| wanted.iter().position(|&var| var == each.var);
            let ranks: Vec<usize> = loops.iter().filter_map(rank).collect();
            if let Some(pair) = ranks.windows(2).find(|pair| pair[0] > pair[1]) {
                let [outer, inner] = [pair[0], pair[1]].map(|rank| self.name(wanted[rank]));
                let reason = format!(
                    "`{inner}` cannot move outside `{outer}`, which holds more than that loop"
                );
                return Err(invalid(NAME, reason));
            }
        }
        Ok(())
    }

    fn reorder(&self, node: &Node, outer: &[&Loop], wanted: &[Symbol]) -> Result<Node, String> {
        let (loops, body) = match node {
            Node::Assign(_) => return Ok(node.clone()),
            Node::Block(body) => (Vec::new(), &body[..]),
            Node::Loop(_) => perfect(node),
        };
        let around = [outer, &loops].concat();
        let body = body.iter().map(|child| self.reorder(child, &around, wanted));
        let body = body.collect::<Result<Vec<_>, _>>()?;
        if loops.is_empty() {
            return Ok(Node::Block(body));
        }
        let old: Vec<Symbol> = loops.iter().map(|each| each.var).collect();
        let mut moved = wanted.iter().filter(|var| old.contains(var));
        let place = |var| *if wanted.contains(var) { moved.next().unwrap_or(var) } else { var };
        let new: Vec<Symbol> = old.iter().map(place).collect();
        if let Some(&ragged) = old.iter().find(|&&var| self.is_ragged(var)) {
            if new != old {
                return Err(format!("the bounds of `{}` depend on data", self.name(ragged)));
            }
            let around = |body, each: &&Loop| {
                vec![Node::Loop(Loop { var: each.var, bounds: each.bounds.clone(), body })]
            };
            return Ok(loops.iter().rev().fold(body, around).remove(0));
        } else if new != old {
            Region::new(self, outer, node).check_order(&old, &new)?;
        }
        Ok(chain(&new, super::nest::bounds_of(&loops), body))
    }

    pub fn fix(&mut self, name: &str, value: usize) -> Result<()> {
        const NAME: &str = "fix_parameter";
        let symbol = self.symbol(name).filter(|&symbol| self.is_size(symbol)).ok_or_else(|| {
            let sizes = self.symbols.iter().filter(|symbol| symbol.role == Role::Size);
            let sizes = listed(sizes.map(|symbol| symbol.text.as_str()));
            invalid(NAME, format!("there is no size `{name}`; the sizes are {sizes}"))
        })?;
        fn inline(node: &mut Node, symbol: Symbol) {
            node.children_mut().iter_mut().for_each(|child| inline(child, symbol));
            let Node::Assign(assign) = node else { return };
            for (term, _) in assign
                .terms
                .iter_mut()
                .filter(|term| matches!(term.0, Term::Scalar(s) if s == symbol))
            {
                *term = Term::Index(Affine::of(symbol));
            }
        }
        self.body.iter_mut().for_each(|node| inline(node, symbol));
        self.symbols[symbol].role = Role::Fixed(value);
        self.substitute(NAME, symbol, &Affine::constant(value as i128))
    }

    pub fn prefetch(&mut self, name: &str, sweep: &str) -> Result<()> {
        const NAME: &str = "add_prefetch";
        let array = self.argument(NAME, name)?;
        if self.arrays[array].is_written {
            return Err(invalid(
                NAME,
                format!("`{name}` is written, so a copy of it could be stale"),
            ));
        } else if self.prefetches.iter().any(|prefetch| prefetch.0 == array) {
            return Err(invalid(NAME, format!("`{name}` is prefetched already")));
        }
        let is_split = |&symbol: &Symbol| matches!(self.symbols[symbol].role, Role::Split(_));
        let var =
            |name| self.symbol(name).filter(is_split).map_or_else(|| self.iname(NAME, name), Ok);
        self.prefetches.push((array, items(sweep).map(var).collect::<Result<_>>()?));
        Ok(())
    }

    /// The array of this name that is no temporary.
    pub fn argument(&self, operation: &'static str, name: &str) -> Result<usize> {
        self.array(name).filter(|&array| !self.arrays[array].is_temporary).ok_or_else(|| {
            let arrays = self.arrays.iter().filter(|array| !array.is_temporary);
            let arrays = listed(arrays.map(|array| array.name.as_str()));
            invalid(operation, format!("there is no array `{name}`; the arrays are {arrays}"))
        })
    }

    /// Whether `var` is `whole`, or has been split from it.
    pub fn is_part(&self, var: Symbol, whole: Symbol) -> bool {
        match self.symbols[whole].role {
            Role::Split(parts) => parts.iter().any(|&part| self.is_part(var, part)),
            _ => var == whole,
        }
    }
}
