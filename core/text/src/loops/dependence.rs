//! Proofs that the iterations of loops can run at the same time, or in another order.
//!
//! Sizes are left open, so a proof holds for all of them. A subscript that is not affine may be
//! anything.

use clarray_core::few::Few;
use rustc_hash::{FxHashMap, FxHashSet};

use super::affine::{Affine, Symbol};
use super::nest::{Access, Assign, Loop, Nest, Node, Site, Subscript, Update, bounds_of};
use super::polyhedron::{is_empty, zero};

/// A part of a nest, for one iteration of each of the loops around it.
pub(super) struct Region<'n> {
    nest: &'n Nest,
    outer: Vec<Affine>,
    vars: Vec<Symbol>,
    sites: Vec<Site<'n>>,
    /// For each scalar temporary that is declared within the region, the site of that.
    homes: FxHashMap<usize, usize>,
    /// For each other array, its accesses, less those that repeat an earlier one.
    touches: Vec<Vec<Touch<'n>>>,
}

/// An access, and the number of its site.
struct Touch<'n> {
    site: usize,
    access: &'n Access,
    writes: bool,
    /// Equal for accesses in the same loops whose subscripts differ only in their `offsets`.
    family: usize,
    offsets: Offsets,
}

/// The constant part of each subscript.
type Offsets = Few<i128, 3>;

/// One access that writes, and one to the same array that may be the same.
struct Pair<'r, 'n> {
    writer: &'r Site<'n>,
    other: &'r Site<'n>,
    both_write: bool,
    /// What holds when they meet at one element. The second has [`Region::twin`]s for its loops.
    meeting: Vec<Affine>,
}

fn is_inside(site: &Site<'_>, var: Symbol) -> bool {
    site.1.iter().any(|each| each.var == var)
}

impl<'n> Region<'n> {
    pub fn new(nest: &'n Nest, outer: &[&Loop], root: &'n Node) -> Region<'n> {
        let sites = root.sites();
        let declarations = sites.iter().enumerate().filter(|(_, site)| site.0.declares);
        let homes: FxHashMap<_, _> = declarations.map(|(at, s)| (s.0.target.array, at)).collect();
        let (mut families, mut seen) = (FxHashMap::default(), FxHashSet::default());
        let mut touches = Vec::from_iter(nest.arrays.iter().map(|_| Vec::new()));
        for (site, (assign, loops)) in sites.iter().enumerate() {
            let loops: Vec<_> = loops.iter().map(|each| (each.var, &each.bounds)).collect();
            let accesses = assign.accesses().enumerate();
            for (number, access) in accesses.filter(|(_, a)| !homes.contains_key(&a.array)) {
                let subscripts = || access.subscripts.iter().map(Subscript::affine);
                let terms: Vec<_> = subscripts().map(|s| s.map(|index| &index.terms)).collect();
                let offsets: Offsets = subscripts().map(|s| s.map_or(0, |s| s.constant)).collect();
                let (writes, next) = (number == 0, families.len());
                let family = *families.entry((loops.clone(), terms, writes)).or_insert(next);
                if seen.insert((access.array, family, offsets.clone())) {
                    let touch = Touch { site, access, writes, family, offsets };
                    touches[access.array].push(touch);
                }
            }
        }
        Region { nest, outer: bounds_of(outer), vars: root.vars(), sites, homes, touches }
    }

    /// Where a scalar temporary is declared, if that is within the region.
    fn home(&self, array: usize) -> Option<&Site<'n>> {
        self.homes.get(&array).map(|&site| &self.sites[site])
    }

    fn twin(&self, symbol: Symbol) -> Symbol {
        if self.vars.contains(&symbol) || self.nest.is_limit(symbol) {
            symbol + self.nest.symbols.len()
        } else {
            symbol
        }
    }

    /// By how much a loop is further on for the second of a pair.
    fn lead(&self, var: Symbol) -> Affine {
        Affine::of(self.twin(var)) - Affine::of(var)
    }

    /// The pairs among the accesses to one array. Of those that need the same proof, because their
    /// subscripts lie equally far apart, it gives only the first.
    fn pairs<'r>(&'r self, touches: &'r [Touch<'n>]) -> impl Iterator<Item = Pair<'r, 'n>> {
        let writers = touches.iter().filter(|touch| touch.writes);
        let all = writers.flat_map(move |a| touches.iter().map(move |b| (a, b)));
        let mut seen = FxHashSet::default();
        let is_new = move |(a, b): &(&Touch<'_>, &Touch<'_>)| {
            let gaps: Offsets = a.offsets.iter().zip(&b.offsets).map(|(a, b)| a - b).collect();
            seen.insert((a.family, b.family, gaps))
        };
        all.filter(is_new).map(|(a, b)| {
            let (writer, other) = (&self.sites[a.site], &self.sites[b.site]);
            let meeting = self.meeting((writer, a.access), (other, b.access));
            Pair { writer, other, both_write: b.writes, meeting }
        })
    }

    /// Whether one axis of an array gives each iteration of `var` elements of its own. That is the
    /// usual case, and needs no proof for each pair.
    fn is_divided(&self, touches: &[Touch<'n>], var: Symbol) -> bool {
        let divides = |(axis, first): (usize, &Subscript)| {
            let first = first.affine()?;
            let is_alike = |touch: &Touch<'_>| {
                touch.access.subscripts[axis].affine().is_some_and(|s| s.terms == first.terms)
            };
            let offsets = touches.iter().map(|touch| touch.offsets[axis]);
            let spread = offsets.clone().max()? - offsets.min()?;
            let is_alone = first.symbols().all(|s| s == var || !self.vars.contains(&s));
            Some(is_alone && spread < first.coefficient(var).abs() && touches.iter().all(is_alike))
        };
        touches[0].access.subscripts.iter().enumerate().filter_map(divides).any(|holds| holds)
    }

    fn meeting(&self, first: (&Site<'_>, &Access), second: (&Site<'_>, &Access)) -> Vec<Affine> {
        let twin = |affine: &Affine| affine.rename(|symbol| self.twin(symbol));
        let mut bounds = [self.outer.clone(), bounds_of(&first.0.1)].concat();
        bounds.extend(bounds_of(&second.0.1).iter().map(twin));
        for (a, b) in first.1.subscripts.iter().zip(&second.1.subscripts) {
            bounds.extend(
                a.affine().zip(b.affine()).into_iter().flat_map(|(a, b)| zero(a.clone() - twin(b))),
            );
        }
        bounds
    }

    /// Checks that the whole region can run once for each iteration of `var`, all at the same time,
    /// each with its own copies of the region's temporaries. Otherwise it says why not.
    pub fn check_parallel(&self, var: Symbol) -> Result<(), String> {
        let (nest, name) = (self.nest, self.nest.name(var));
        if nest.is_ragged(var) {
            return Err(format!("the bounds of `{name}` depend on data, so it runs in order"));
        }
        for site in &self.sites {
            let (array, is_inside_var) = (site.0.target.array, is_inside(site, var));
            let written = &nest.arrays[array].name;
            match self.home(array) {
                Some(home) if is_inside_var && !is_inside(home, var) => {
                    return Err(carried(nest, site.0, var));
                }
                None if !is_inside_var => {
                    return Err(format!(
                        "`{written}` is written outside `{name}`, so each work-item would write the same element"
                    ));
                }
                _ => {}
            }
        }
        let shared = self
            .touches
            .iter()
            .filter(|touches| !touches.is_empty() && !self.is_divided(touches, var));
        for Pair { writer, other, both_write, meeting } in shared.flat_map(|all| self.pairs(all)) {
            let differs = |sign| !is_empty(&[&meeting[..], &[self.lead(var) * sign + -1]].concat());
            if if is_inside(other, var) { differs(1) || differs(-1) } else { !is_empty(&meeting) } {
                let written = &nest.arrays[writer.0.target.array];
                let reads_too =
                    || self.touches[writer.0.target.array].iter().any(|touch| !touch.writes);
                return Err(if both_write && !written.is_temporary && !reads_too() {
                    format!(
                        "two iterations of `{name}` may write one element of `{}`",
                        written.name
                    )
                } else {
                    carried(nest, writer.0, var)
                });
            }
        }
        Ok(())
    }

    /// Checks that the loops `old`, which hold all of the region, can be nested as `new`.
    pub fn check_order(&self, old: &[Symbol], new: &[Symbol]) -> Result<(), String> {
        // Of two iterations, the one that `sign` picks is later if they first differ at `depth`.
        let later = |order: &[Symbol], depth: usize, sign: i128| {
            let same = order[..depth].iter().flat_map(|&var| zero(self.lead(var)));
            same.chain([self.lead(order[depth]) * sign + -1]).collect::<Vec<_>>()
        };
        for Pair { writer, meeting, .. } in self.touches.iter().flat_map(|all| self.pairs(all)) {
            for (depth, sign) in (0..old.len()).flat_map(|depth| [(depth, 1), (depth, -1)]) {
                let ordered = [meeting.clone(), later(old, depth, sign)].concat();
                let is_swapped = |at| !is_empty(&[ordered.clone(), later(new, at, -sign)].concat());
                if !is_empty(&ordered) && (0..new.len()).any(is_swapped) {
                    return Err(carried(self.nest, writer.0, old[depth]));
                }
            }
        }
        Ok(())
    }
}

fn carried(nest: &Nest, writer: &Assign, var: Symbol) -> String {
    let (name, array) = (nest.name(var), &nest.arrays[writer.target.array].name);
    match writer.update {
        Update::To(_) => {
            format!(
                "`{name}` may carry a dependence through `{array}` from one iteration to another"
            )
        }
        _ => format!("`{name}` carries a dependence, as a loop of `{array}`"),
    }
}
