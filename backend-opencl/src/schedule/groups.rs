//! The schedule of a body that lays out its own work: it is called once by each work-item.

use std::ops::Range;

use clarray_core::dtype::Prim;
use clarray_core::geometry::Geometry;
use clarray_core::ir::WorkGroup;

use super::code::entry;
use super::draft::{Callee, Draft};
use super::grid::{Grid, Schedule};
use super::tuning::Tuning;

pub struct Groups(Tuning);

impl Groups {
    pub fn new(group: &WorkGroup, tuning: Tuning) -> Groups {
        Groups(Tuning { group_size: group.size, ..tuning })
    }
}

impl Schedule for Groups {
    fn tuning(&self) -> Tuning {
        self.0
    }

    fn write(&self, draft: &Draft<'_>) {
        entry(draft, "groups", |code| {
            code.call(Callee::Element, "nothing", &[code.forward_group(Prim::U64).0]);
        });
    }

    fn steps(&self) -> Vec<&'static str> {
        vec!["groups"]
    }

    fn plan(&self, _: &Geometry) -> (Range<usize>, usize) {
        (0..1, 0)
    }

    fn grid(&self, _: usize, geometry: &Geometry) -> Grid {
        let groups = geometry.dims()[0];
        let elements = groups * self.0.group_size;
        Grid { groups, elements, is_large: groups > 1, backwards: Some(false), ..Grid::default() }
    }
}
