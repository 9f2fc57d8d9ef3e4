//! What a schedule provides: its entry points, and the numbers of each launch.

use std::ops::Range;

use clarray_core::few::Few;
use clarray_core::geometry::Geometry;

use super::draft::Draft;
use super::tuning::Tuning;

/// A launch of this many elements is sent on at once, so that the device works while the host
/// goes on. Smaller ones are left for the driver to batch.
const LARGE: usize = 1 << 18;

/// One way to spread a kernel over work-items, for every geometry of a class.
pub trait Schedule: Send + Sync {
    /// The tuning that it was given, with the size of work-group and of index that it has chosen.
    fn tuning(&self) -> Tuning;

    /// Writes the entry points.
    fn write(&self, draft: &Draft<'_>);

    /// For each launch that it may ask for, which is a step, the name of the entry point.
    fn steps(&self) -> Vec<&'static str>;

    /// The steps that a geometry needs, and the bytes of scratch memory that they share. Only the
    /// last step may leave the inputs such that the first could not run again.
    fn plan(&self, geometry: &Geometry) -> (Range<usize>, usize);

    /// The launch of one of those steps.
    fn grid(&self, step: usize, geometry: &Geometry) -> Grid;
}

/// A buffer that a schedule chooses at each launch.
#[derive(Clone, Copy)]
pub enum Operand {
    Stream(usize),
    Scratch,
}

/// The work-groups of one launch, and what it passes besides the geometry.
#[derive(Clone, Default)]
pub struct Grid {
    pub groups: usize,
    /// The elements that it visits, for an estimate of its time.
    pub elements: usize,
    /// Whether it is sent on at once.
    pub is_large: bool,
    /// Whether the groups take their work from the end to the start, unless either order will do.
    pub backwards: Option<bool>,
    /// In a batched launch, the tasks of one group, and the tasks in all.
    pub batch: usize,
    pub tasks: usize,
    /// The values of a struct that [`numbers`] has declared.
    pub numbers: Few<usize, 9>,
    /// Buffers, each with the index in it at which an array starts.
    pub places: Few<(Operand, usize), 6>,
}

impl Grid {
    /// A launch that visits every element of a geometry.
    pub fn over(geometry: &Geometry, groups: usize, numbers: Few<usize, 9>) -> Grid {
        let elements = geometry.size(0..geometry.rank());
        Grid { groups, elements, is_large: elements > LARGE, numbers, ..Grid::default() }
    }

    /// Gives each group the work of several, which are then its tasks.
    pub fn in_batches_of(self, batch: usize) -> Grid {
        Grid { groups: self.groups.div_ceil(batch), batch, tasks: self.groups, ..self }
    }
}

/// Declares the numbers that a launch passes to an entry point. The host fills the struct with
/// `usize`s, and the entry point reads the same struct of indices. Only those that it uses become
/// parameters.
macro_rules! numbers {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        pub struct $name<T = usize> {
            $($(#[$field_doc])* pub $field: T,)*
        }

        impl $name {
            pub fn values(self) -> clarray_core::few::Few<usize, 9> {
                clarray_core::few![$(self.$field),*]
            }
        }

        impl<'b> $name<Index<'b>> {
            pub fn of(code: Code<'b>) -> Self {
                let [$($field),*] = code.numbers([$(stringify!($field)),*]);
                $name { $($field),* }
            }
        }
    };
}
pub(super) use numbers;
