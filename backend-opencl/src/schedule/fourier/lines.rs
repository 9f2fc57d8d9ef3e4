//! What both schedules do with a line: its boundaries, its twiddles and its butterflies.

use clarray_core::dtype::{DType, Prim};
use clarray_core::fourier::{Complex, butterfly, fold, unfold};
use clarray_core::geometry::{Geometry, LayoutClass, TransformClass};
use clarray_core::ir::{KernelIr, Line, Op, Pattern, Space, Transforms, Val};
use clarray_core::math::{Real, Traced};
use clarray_core::with_radix;

use crate::schedule::code::{Code, Memory, Record};
use crate::schedule::design::Design;
use crate::schedule::draft::Source;
use crate::schedule::index::Index;
use crate::schedule::streams::{Positions, Streams};
use crate::schedule::tuning::Tuning;

pub type Point<'b> = Complex<Real<Traced<'b>>>;

pub fn parts(point: Point<'_>) -> [Val<'_>; 2] {
    [point.re.0.val, point.im.0.val]
}

pub fn design(kernel: &KernelIr, class: &LayoutClass, tuning: Tuning) -> Design {
    Design::new(kernel, &LayoutClass { reduced: 0, ..class.clone() }, tuning, |_| ())
}

/// The tiles along the last axis and in all, if each has so many lines.
pub fn tiles(geometry: &Geometry, abreast: usize) -> [usize; 2] {
    let across = geometry.dims()[geometry.rank() - 1].div_ceil(abreast);
    [across, across * geometry.size(geometry.kept())]
}

/// A step between what a line holds and the points of the stages, before or after those.
#[derive(Clone, Copy)]
pub struct Mirror {
    /// What is transformed.
    pub line: Line,
    pub is_before: bool,
}

impl Mirror {
    pub fn before(line: Line) -> Option<Mirror> {
        line.is_spectrum().then_some(Mirror { line, is_before: true })
    }

    pub fn after(line: Line) -> Option<Mirror> {
        (line == Line::Real || line.is_halved()).then_some(Mirror { line, is_before: false })
    }

    /// What the points that it gives are.
    pub fn result(self) -> Line {
        if self.is_before { Line::Complex } else { self.line.transformed() }
    }
}

/// The lines that a work-group takes together.
pub struct Tile<'b> {
    pub code: Code<'b>,
    pub all: &'b Transforms,
    pub ty: Prim,
    streams: Streams<'b>,
    axis: usize,
    /// The positions of its first line, and the lines from there to the end of the last axis.
    start: Positions<'b>,
    pub left: Index<'b>,
    points: Index<'b>,
    twiddles: Memory<'b>,
}

impl<'b> Tile<'b> {
    pub fn new(
        streams: Streams<'b>,
        [number, across, abreast, points]: [Index<'b>; 4],
    ) -> Tile<'b> {
        let (code, axis) = (streams.code, streams.design.class.kept);
        let Pattern::Transforms(all) = &code.draft.kernel.pattern else {
            unreachable!("it is one")
        };
        let (outer, column) = number.div_rem(across, ["outer", "column"]);
        let (first, ty) = (
            (column * abreast).named("first_line"),
            code.draft.kernel.tables[all.table].dtype.part(),
        );
        let start = streams.moved(
            &streams.seek(&streams.offsets(), "outer", 0..axis, outer),
            axis + 1,
            first,
        );
        let twiddles =
            code.buffer("twiddles", DType::Prim(ty), 0, (Space::Input, Source::Table(all.table)));
        let left = (streams.len(axis + 1) - first).named("lines_left");
        Tile { code, all, ty, streams, axis, start, left, points, twiddles }
    }

    pub fn point(&self, parts: &[Val<'b>]) -> Point<'b> {
        let has_fma = self.code.draft.target.has_fma || self.ty != Prim::F32;
        let [re, im] = [0, 1].map(|part| Real(Traced { val: parts[part], has_fma }));
        Complex { re, im }
    }

    /// What the kernel knows, if it is written for one length.
    fn class(&self) -> Option<&'b TransformClass> {
        self.streams.design.class.transform.as_deref().filter(|_| self.points.constant().is_some())
    }

    pub fn uniform(&self, number: usize) -> Index<'b> {
        Index(self.code.builder.emit(Op::Uniform(number), &[], Prim::U64))
    }

    /// The entry `first + more` of the table. A compiler adds a constant to 64 bits for nothing.
    pub fn twiddle(&self, first: Index<'b>, more: Index<'b>) -> Point<'b> {
        let gap = self.points * 2 + clarray_core::fourier::plane_len(0);
        self.point(&[more, more + gap].map(|more| self.twiddles.read(first.wide() + more)))
    }

    /// The results of one butterfly, whose points have been turned.
    pub fn butterfly(&self, points: &[Point<'b>]) -> Vec<Point<'b>> {
        let mut results = points.to_vec();
        let (get, put) = (|j: usize| points[j], |t: usize, result| results[t] = result);
        with_radix!(points.len(), R => butterfly::<_, R>(get, put));
        results
    }

    /// For an odd number of reals, the element of half their spectrum that goes with the real `k`.
    fn nearer(&self, k: Index<'b>) -> Index<'b> {
        k.min(self.points - k)
    }

    /// Where the stages of a halved transform leave element `k`, and whether that is its conjugate.
    fn halved(&self, k: Index<'b>) -> (Index<'b>, Val<'b>) {
        let radix = match self.class() {
            Some(class) => self.code.index(class.radices as usize % 256),
            None => (self.uniform(self.all.radices) % 256).cast(self.code.index_type()),
        };
        let is_conjugate = (radix / 2).lt(k % radix);
        let own = (self.points - k).only_if(is_conjugate, k);
        (own - own / radix * (radix / 2), is_conjugate)
    }

    /// The positions of the points from which a step makes its point `k`.
    pub fn mirrored(&self, Mirror { line, is_before }: Mirror, k: Index<'b>) -> Vec<Index<'b>> {
        match line {
            Line::OddReal => vec![self.halved(k).0],
            Line::OddSpectrum if is_before => vec![self.nearer(k)],
            Line::OddSpectrum => vec![self.halved(self.nearer(k)).0],
            _ if is_before => vec![k, self.points - k],
            _ => [k, self.points - k].map(|at| at.only_if(at.ne(self.points), 0)).into(),
        }
    }

    /// What it makes of them.
    pub fn mirror(&self, step: Mirror, k: Index<'b>, points: &[Point<'b>]) -> Point<'b> {
        // Both ends of a spectrum are taken to be real.
        let real = |[re, im]: [Val<'b>; 2]| self.point(&[re, k.eq(0).select(0.0, im)]);
        let conjugate_if =
            |condition: Val<'b>, [re, im]: [Val<'b>; 2]| [re, condition.select(-im, im)];
        let own = parts(points[0]);
        match step.line {
            Line::OddReal => self.point(&conjugate_if(self.halved(k).1, own)),
            Line::OddSpectrum => {
                let near = self.nearer(k);
                let own = if step.is_before { own } else { conjugate_if(self.halved(near).1, own) };
                let [re, im] = parts(real(conjugate_if(near.ne(k), own)));
                self.point(&[re - im, self.code.zero(self.ty)])
            }
            Line::Real => unfold(points[0], points[1], self.twiddle(k, self.points)),
            _ => fold(real(own), real(parts(points[1])), self.twiddle(k, self.points)),
        }
    }

    /// Takes a point of a line through a boundary, and gives it for the next transform if there is one.
    /// `exists` is false for a copy of another work-item's point, which is not stored.
    pub fn cross(
        &self,
        boundary: usize,
        [line, position]: [Index<'b>; 2],
        point: Option<Point<'b>>,
        exists: Val<'b>,
    ) -> Point<'b> {
        let (code, streams, axis, kind) =
            (self.code, &self.streams, self.axis, self.all.line(boundary));
        let class = self.class();
        let is_paired = |stream: usize| class.is_some_and(|class| class.paired[stream]);
        let (is_last, width) = (boundary == self.all.inputs.len(), kind.width());
        let number = if is_last { 0 } else { boundary + 1 };
        let ports =
            streams.ports_of(code.draft.kernel.functions().nth(number).expect("it has one"));
        // Past the end, the last line is used again for results that are never stored.
        let start = streams.moved(&self.start, axis + 1, line.min(self.left - 1));
        let given = point.map(|it| parts(if kind == Line::Real { it.swapped() } else { it }));
        let compute = |first: Index<'b>, elements: std::ops::Range<usize>| {
            let at = streams.moved(&start, axis, first);
            let run = |(element, inputs): (usize, Vec<Val<'b>>)| {
                let own = given.as_ref().map_or(&[][..], |all| &all[element..][..kind.fields()]);
                code.call_number(
                    number,
                    "result",
                    &[&streams.arguments(&ports, &inputs), own].concat(),
                )
            };
            let inputs = streams.read_run(&ports, (&at, axis, elements.len()), &is_paired);
            let results = Vec::from_iter(elements.zip(inputs).map(run));
            if is_last {
                streams.write_run((&at, axis), &results, is_paired(streams.outputs[0].stream));
            }
            results.concat()
        };
        let (zero, is_stored) = (code.zero(self.ty), exists & line.lt(self.left));
        let mut results = Vec::new();
        if class.is_some_and(|class| class.whole[boundary]) {
            match is_last {
                true => code.when(is_stored, || drop(compute(position * width, 0..width))),
                false => results = compute(position * width, 0..width),
            }
        } else {
            let count = self.uniform(self.all.counts[boundary]).cast(code.index_type());
            for element in 0..width {
                let (index, one) = (position * width + element, element..element + 1);
                if is_last {
                    let roll = |shift| index + self.uniform(shift).cast(code.index_type());
                    let place = self.all.shift.map(roll).map_or(index, |it| it.min(it - count));
                    code.when(is_stored & index.lt(count), || drop(compute(place, one)));
                } else if boundary == 0 {
                    // With no branch, all of a work-item's loads are under way together.
                    results.extend(
                        compute(index.min(count - 1), one)
                            .into_iter()
                            .map(|it| index.lt(count).select(it, zero)),
                    );
                } else {
                    let kept = Record::new(code, "kept", &vec![zero; kind.fields()]);
                    code.when(index.lt(count), || kept.set(&compute(index, one)));
                    results.extend(kept.get());
                }
            }
        }
        results.resize(2, zero);
        self.point(&results)
    }
}
