//! The stages of a transform, which depend on its length alone.

/// The numbers of points that there are butterflies for.
pub const RADICES: [usize; 12] = [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 16];
/// The last of them.
pub const LARGEST_RADIX: usize = 16;

/// Evaluates `$body` with `$name` as a constant that is one of the [`RADICES`].
#[doc(hidden)]
#[macro_export]
macro_rules! with_radix {
    ($radix:expr, $name:ident => $body:expr) => {
        with_radix!($radix, $name in [2 3 4 5 6 7 8 9 10 11 13 16] => $body)
    };
    ($radix:expr, $name:ident in [$($value:literal)*] => $body:expr) => {
        match $radix {
            $($value => {
                const $name: usize = $value;
                $body
            })*
            _ => unreachable!("there is no such butterfly"),
        }
    };
}

/// Up to eight radices, each in a byte, with the first stage's in the lowest. Oclgrind 21.10 would run a
/// choice among narrower digits wrongly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Radices(pub u64);

impl Radices {
    /// The fewest stages, and of those the most even, if the length has any. Without their last, they
    /// are those of the shorter length, so that stage can be a launch of its own with the same bits.
    pub fn of(points: usize) -> Option<Radices> {
        (0..=8).find_map(|stages| Radices::best(points, stages, LARGEST_RADIX)).map(|best| best.1)
    }

    /// The least sum of so many radices up to `largest`, and those.
    fn best(points: usize, stages: u32, largest: usize) -> Option<(usize, Radices)> {
        let Some(earlier) = stages.checked_sub(1) else {
            return (points == 1).then_some((0, Radices(0)));
        };
        let can_be_last = |&radix: &usize| {
            radix <= largest
                && points.is_multiple_of(radix)
                && radix.saturating_pow(stages) >= points
        };
        let ending_with = |radix: usize| {
            let (sum, Radices(rest)) = Radices::best(points / radix, earlier, radix)?;
            Some((sum + radix, Radices(rest | (radix as u64) << (8 * earlier))))
        };
        RADICES.into_iter().rev().filter(can_be_last).filter_map(ending_with).min_by_key(|it| it.0)
    }

    fn each(self) -> impl Iterator<Item = usize> {
        self.0.to_le_bytes().into_iter().map(usize::from).take_while(|&radix| radix != 0)
    }

    /// The same with the last first.
    pub fn reversed(self) -> Radices {
        Radices(self.each().fold(0, |word, radix| word << 8 | radix as u64))
    }

    /// The stages of a whole transform, or of a halved one.
    pub fn stages(self, is_halved: bool) -> impl Iterator<Item = Stage> {
        self.each().scan([1, self.points()], move |[span, points], radix| {
            let kept = if is_halved && *span == 1 { radix / 2 + 1 } else { radix };
            let stage = Stage { radix, span: *span, count: *points / radix, kept };
            (*span, *points) = (*span * kept, stage.count * kept);
            Some(stage)
        })
    }

    /// The length of the transform.
    pub fn points(self) -> usize {
        self.each().product()
    }
}

/// One step of a transform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    /// The points of a butterfly.
    pub radix: usize,
    /// The length of the transforms that it joins.
    pub span: usize,
    /// Its butterflies.
    pub count: usize,
    /// The results of each that go on.
    pub kept: usize,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stages_are_few_and_even() {
        let radices = |points| Vec::from_iter(Radices::of(points).unwrap().each());
        assert_eq!([512, 1000, 8192].map(radices), [&[8, 8, 8][..], &[10, 10, 10], &[8, 8, 8, 16]]);
        assert_eq!(Radices::of(34), None);
    }

    #[test]
    fn a_halved_transform_has_about_half_the_butterflies_after_its_first_stage() {
        let stages = Radices::of(1001).unwrap().reversed().stages(true);
        let stages = Vec::from_iter(stages.map(|it| [it.radix, it.span, it.count, it.kept]));
        assert_eq!(stages, [[13, 1, 77, 7], [11, 7, 49, 11], [7, 77, 77, 7]]);
    }

    #[test]
    fn the_stages_before_the_last_are_those_of_their_own_length() {
        for (points, radices) in
            (2..=8192).filter_map(|points| Some((points, Radices::of(points)?)))
        {
            let span = radices.stages(false).last().unwrap().span;
            let shorter = Radices::of(span).unwrap();
            assert_eq!(radices.points(), points);
            assert!(shorter.each().chain([points / span]).eq(radices.each()), "{points}");
        }
    }
}
