//! How two layouts of one buffer lie to each other.

use super::Layout;

impl Layout {
    /// Whether no position is seen to belong to both. Besides separate ranges it knows those that
    /// are interleaved, such as two columns, or the even and the odd elements.
    pub fn is_apart_from(&self, other: &Layout) -> bool {
        let (own, theirs) = (self.extent(), other.extent());
        let is_apart_modulo = |period: isize| {
            let [own, theirs] = [self, other].map(|layout| layout.modulo(period).extent());
            let distance = (theirs.start - own.start).rem_euclid(period) as usize;
            own.len() <= distance && distance + theirs.len() <= period as usize
        };
        let mut periods = self.axes().chain(other.axes()).map(|(_, stride)| stride.abs());
        own.end <= theirs.start
            || theirs.end <= own.start
            || periods.any(|period| period > 1 && is_apart_modulo(period))
    }

    /// Without the axes that move by a multiple of `period`.
    fn modulo(&self, period: isize) -> Layout {
        self.select_axes((0..self.shape.len()).filter(|&axis| self.strides[axis] % period != 0))
    }

    /// Layouts of all the positions below `len` that this one leaves out, if it goes forwards through
    /// memory in runs of neighbours, as a block of an array in C order does.
    pub fn complement(&self, len: usize) -> Option<Vec<Layout>> {
        let (block, mut gaps, mut span) = (self.squeezed(), Vec::new(), 1);
        let runs = |outer: Layout, stride: isize, count: usize, len: isize| {
            let mut layout = outer;
            layout.shape.extend([count, len as usize]);
            layout.strides.extend([stride, 1]);
            layout
        };
        for (axis, (count, stride)) in block.axes().enumerate().rev() {
            if stride < span || (span == 1 && stride > 1) {
                return None;
            }
            let outer = Layout { offset: block.offset + span, ..block.select_axes(0..axis) };
            gaps.push(runs(outer, stride, count - 1, stride - span));
            span += (count as isize - 1) * stride;
        }
        let from = |offset| Layout { offset, ..Layout::contiguous(&[]) };
        let (before, end) = (block.offset, block.offset + span);
        match len as isize - end {
            after if after == before => gaps.push(runs(from(0), end, 2, before)),
            after => gaps.extend([runs(from(0), 0, 1, before), runs(from(end), 0, 1, after)]),
        }
        gaps.retain(|gap| !gap.is_empty());
        Some(gaps)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use ndarray::SliceInfoElem;

    use super::*;

    fn positions(layout: &Layout) -> Vec<isize> {
        layout.axes().fold(vec![layout.offset], |starts, (len, stride)| {
            starts
                .iter()
                .flat_map(|start| (0..len as isize).map(move |i| start + i * stride))
                .collect()
        })
    }

    fn parts_of_a_matrix() -> Vec<Layout> {
        let picks = [(0, 4, 1), (0, 1, 1), (1, 2, 1), (1, 3, 1), (0, 4, 2), (1, 4, 2), (1, 4, -1)]
            .map(|(start, end, step)| SliceInfoElem::Slice { start, end: Some(end), step });
        let whole = Layout::contiguous(&[4, 4]);
        picks.iter().flat_map(|&a| picks.map(|b| whole.slice(&[a, b]).unwrap())).collect()
    }

    #[test]
    fn layouts_that_are_called_apart_share_nothing() {
        let parts = parts_of_a_matrix();
        for (a, b) in parts.iter().flat_map(|a| parts.iter().map(move |b| (a, b))) {
            let [own, theirs] = [a, b].map(|layout| BTreeSet::from_iter(positions(layout)));
            assert!(own.is_disjoint(&theirs) || !a.is_apart_from(b), "{a:?} {b:?}");
        }
        assert!(parts[1].is_apart_from(&parts[2]) && parts[4].is_apart_from(&parts[5]));
    }

    #[test]
    fn a_block_and_its_complement_hold_each_position_once() {
        let mut found = 0;
        for part in parts_of_a_matrix() {
            let Some(gaps) = part.complement(16) else { continue };
            let mut all = Vec::from_iter(gaps.iter().chain([&part]).flat_map(positions));
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..16), "{part:?}");
            found += 1;
        }
        assert!(found >= 12);
    }
}
