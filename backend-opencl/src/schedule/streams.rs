//! Finds each stream's position, and reads and writes its elements, singly or in packets.

use std::ops::Range;

use clarray_core::dtype::Prim;
use clarray_core::geometry::Access;
use clarray_core::ir::{Function, IndexMap, Op, Rule, Space, Stream, Val};

use super::code::{Code, Memory, Records};
use super::design::Design;
use super::draft::{Callee, Source};
use super::index::{Index, IntoIndex};

/// The position of each stream.
pub type Positions<'b> = Vec<Index<'b>>;

/// One field of one stream: an argument of the body, or a result.
#[derive(Clone, Copy)]
pub struct Port {
    pub stream: usize,
    pub field: usize,
    pub ty: Prim,
}

/// The streams of a kernel, in one entry point.
#[derive(Clone)]
pub struct Streams<'b> {
    pub code: Code<'b>,
    pub design: &'b Design,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    all: &'b [Stream],
    /// Whether the index maps along the fast axis are known to change nothing.
    is_straight: bool,
    /// The steps along that axis from the positions that are given to the elements that are meant.
    beyond: Option<Index<'b>>,
}

impl<'b> Streams<'b> {
    pub fn new(code: Code<'b>, design: &'b Design) -> Streams<'b> {
        let all = &code.draft.kernel.streams[..];
        let ports = all.iter().enumerate().flat_map(|(stream, kind)| {
            kind.dtype().prims().enumerate().map(move |(field, ty)| Port { stream, field, ty })
        });
        let (outputs, inputs) = ports.partition(|port| all[port.stream].is_output());
        Streams { code, design, inputs, outputs, all, is_straight: false, beyond: None }
    }

    fn name(&self, stream: usize) -> String {
        match self.all[stream] {
            Stream::Input(_) => format!("in{stream}"),
            Stream::Position => format!("ramp{stream}"),
            Stream::Output(_) => {
                format!("out{}", stream - self.all.partition_point(|other| !other.is_output()))
            }
        }
    }

    fn uniform(&self, name: String, source: Source) -> Index<'b> {
        self.code.uniform(&name, self.code.index_type(), source)
    }

    /// The length of an axis.
    pub fn len(&self, axis: usize) -> Index<'b> {
        self.uniform(format!("len{axis}"), Source::Len(axis))
    }

    /// The number of outputs of a reduction, or of rows of a scan.
    pub fn kept_size(&self) -> Index<'b> {
        (0..self.design.class.kept).fold(self.code.index(1), |size, axis| size * self.len(axis))
    }

    /// The length of a map's row.
    pub fn row_len(&self) -> Index<'b> {
        if self.design.is_flat() { self.kept_size() } else { self.len(self.design.class.fast) }
    }

    /// Where the one row of a flat map starts. For a stream that is not dense, a position in that row is the number of
    /// the element, until it is read or written.
    pub fn flat_start(&self) -> Positions<'b> {
        let each = self.offsets().into_iter().zip(&self.design.class.is_dense);
        each.map(|(offset, &is_dense)| if is_dense { offset } else { self.code.index(0) }).collect()
    }

    /// The true positions, for some in the row of a flat map.
    fn unflattened(&self, at: &[Index<'b>]) -> Positions<'b> {
        let is_dense = &self.design.class.is_dense;
        let Some(first) = is_dense.iter().position(|is_dense| !is_dense) else { return at.into() };
        let (mut rest, mut found) = (at[first].cast(Prim::U32), self.offsets());
        for axis in (1..self.design.class.kept).rev() {
            let len = self.len(axis).cast(Prim::U32);
            let reciprocal = self.code.uniform(
                &format!("reciprocal{axis}"),
                Prim::U64,
                Source::Reciprocal(axis),
            );
            let above = rest.div_by(reciprocal).named(&format!("above{axis}"));
            (found, rest) = (self.moved(&found, axis, rest - above * len), above);
        }
        let each = self.moved(&found, 0, rest).into_iter().zip(at).zip(is_dense);
        each.map(|((found, &own), &is_dense)| if is_dense { own } else { found }).collect()
    }

    /// The positions at the first index.
    pub fn offsets(&self) -> Positions<'b> {
        let offset = |at| self.uniform(format!("{}_offset", self.name(at)), Source::Offset(at));
        (0..self.all.len()).map(offset).collect()
    }

    /// The positions that lie some steps along an axis.
    pub fn moved(
        &self,
        from: &[Index<'b>],
        axis: usize,
        steps: impl IntoIndex<'b>,
    ) -> Positions<'b> {
        let class = &self.design.class;
        let moved = |(at, &from): (usize, &Index<'b>)| {
            let stride = match class.access[at] {
                Access::Unit if axis == class.fast => self.code.index(1),
                Access::Fixed if axis == class.fast => self.code.index(0),
                _ => {
                    let twin = self.code.draft.kernel.twins[at];
                    self.uniform(
                        format!("{}_stride{axis}", self.name(twin)),
                        Source::Stride(twin, axis),
                    )
                }
            };
            from + steps.like(from) * stride
        };
        from.iter().enumerate().map(moved).collect()
    }

    /// The same along the fast axis.
    pub fn along(&self, from: &[Index<'b>], steps: impl IntoIndex<'b>) -> Positions<'b> {
        match self.design.is_flat() {
            true => from.iter().map(|&from| from + steps).collect(),
            false => self.moved(from, self.design.class.fast, steps),
        }
    }

    /// The positions at an index that counts over some axes in C order. They get this name.
    pub fn seek(
        &self,
        from: &[Index<'b>],
        name: &str,
        axes: Range<usize>,
        mut index: Index<'b>,
    ) -> Positions<'b> {
        let mut coordinates = Vec::new();
        for axis in axes.clone().skip(1).rev() {
            let own;
            (index, own) =
                index.div_rem(self.len(axis), [&format!("above{axis}"), &format!("i{axis}")]);
            coordinates.push(own);
        }
        let steps = axes.zip([index].into_iter().chain(coordinates.into_iter().rev()));
        let all = steps.fold(from.to_vec(), |from, (axis, steps)| self.moved(&from, axis, steps));
        let named = |(at, position): (usize, Index<'b>)| {
            position.named(&format!("{}_{name}", self.name(at)))
        };
        all.into_iter().enumerate().map(named).collect()
    }

    /// The memory behind a port, unless it is a position.
    pub fn memory(&self, Port { stream, field, .. }: Port) -> Option<Memory<'b>> {
        let (dtype, space) = match self.all[stream] {
            Stream::Input(dtype) => (dtype, Space::Input),
            Stream::Output(dtype) => (dtype, Space::Output),
            Stream::Position => return None,
        };
        let twin = self.code.draft.kernel.twins[stream];
        Some(self.code.buffer(&self.name(twin), dtype, field, (space, Source::Stream(twin))))
    }

    /// One of the uniforms of an index map.
    fn number_of(&self, map: &IndexMap, number: usize) -> Val<'b> {
        let at = map.uniforms + number;
        self.code.builder.emit(Op::Uniform(at), &[], self.code.draft.kernel.uniforms[at])
    }

    fn len_of(&self, map: &IndexMap) -> Index<'b> {
        Index(self.number_of(map, 0)).cast(self.code.index_type())
    }

    /// Whether a map moves along the fast axis, and may change nothing for a long stretch of it.
    fn can_be_straight(&self, map: &IndexMap) -> bool {
        self.design.class.access[map.coordinate] != Access::Fixed
            && !matches!(map.rule, Rule::Tile | Rule::Repeat)
    }

    /// Whether the index maps along a row change nothing from element `first` to `last`, as away from
    /// the boundary. It gives no test if there are none.
    pub fn is_straight(&self, row: &[Index<'b>], [first, last]: [Index<'b>; 2]) -> Option<Val<'b>> {
        let maps = self.code.draft.kernel.maps.iter().filter(|map| self.can_be_straight(map));
        let is_inside = |map: &IndexMap| {
            let [first, last] = [first, last].map(|i| self.along(row, i)[map.coordinate]);
            first.max(last).lt(self.len_of(map))
        };
        maps.map(is_inside).reduce(|all, one| all & one)
    }

    /// The streams that ignore those maps.
    pub fn straight(&self) -> Streams<'b> {
        Streams { is_straight: true, ..self.clone() }
    }

    /// The streams that read and write so many steps along the row from the positions that they are
    /// given, which must exist. If the steps are a constant, a load adds them for nothing.
    pub fn beyond(&self, steps: Index<'b>) -> Streams<'b> {
        Streams { beyond: Some(steps), ..self.clone() }
    }

    /// The index maps that move a stream.
    fn maps_of(&self, stream: usize) -> impl Iterator<Item = &IndexMap> {
        let maps = self.code.draft.kernel.maps.iter().filter(move |map| map.stream == stream);
        maps.filter(|map| !(self.is_straight && self.can_be_straight(map)))
    }

    /// The position of a stream's element, and the positions at which its maps find their coordinates.
    fn locate(&self, stream: usize, at: &[Index<'b>]) -> (Index<'b>, Positions<'b>) {
        let meant = self.beyond.map_or_else(|| self.unflattened(at), |steps| self.along(at, steps));
        let access = &self.design.class.access;
        let is_even = access[stream] == Access::Unit
            && self.maps_of(stream).all(|map| access[map.coordinate] == Access::Fixed);
        // A compiler cannot rule out that 32 bits would wrap, so the steps are added in 64.
        let last = self.beyond.filter(|_| is_even);
        let mut position = if last.is_some() { at[stream] } else { meant[stream] };
        for map in self.maps_of(stream) {
            let shift = Index(map.rule.shift(meant[map.coordinate].0, self.len_of(map).0));
            position =
                position + shift * Index(self.number_of(map, 1)).cast(self.code.index_type());
        }
        (last.map_or(position, |steps| position.wide() + steps), meant)
    }

    /// The values of some ports. Unless a guard holds, no memory is touched and they are 0.
    pub fn read(&self, ports: &[Port], at: &[Index<'b>], guard: Option<Val<'b>>) -> Vec<Val<'b>> {
        let read = |&port: &Port| {
            let ((position, at), zero) = (self.locate(port.stream, at), self.code.zero(port.ty));
            let value = match (self.memory(port), guard) {
                (Some(memory), None) => memory.read(position),
                (Some(memory), Some(guard)) => memory.read_if(guard, position, zero),
                (None, None) => position.wide().0,
                (None, Some(guard)) => guard.select(position.wide().0, zero),
            };
            let fills = self.maps_of(port.stream).filter(|map| map.rule == Rule::Constant);
            fills.fold(value, |inner, map| {
                at[map.coordinate]
                    .lt(self.len_of(map))
                    .select(inner, self.number_of(map, 2 + port.field))
            })
        };
        ports.iter().map(read).collect()
    }

    /// Has an input's element at some positions brought into the cache.
    pub fn prefetch(&self, stream: usize, at: &[Index<'b>]) {
        let first = self.inputs.iter().find(|port| port.stream == stream);
        let memory = first.and_then(|&port| self.memory(port)).expect("it is an input");
        memory.prefetch(self.locate(stream, at).0);
    }

    /// Writes the fields of the outputs.
    pub fn write(&self, at: &[Index<'b>], values: &[Val<'b>]) {
        self.write_ports(&self.outputs, at, values);
    }

    pub fn write_ports(&self, ports: &[Port], at: &[Index<'b>], values: &[Val<'b>]) {
        for (&port, &value) in ports.iter().zip(values) {
            let memory = self.memory(port).expect("an output has memory");
            memory.write(self.locate(port.stream, at).0, value);
        }
    }

    /// The inputs that a function uses.
    pub fn ports_of(&self, function: &Function) -> Vec<Port> {
        let is_used = |&(arg, _): &(usize, &Port)| function.has(|op| op == Op::Arg(arg));
        self.inputs.iter().enumerate().filter(is_used).map(|pair| *pair.1).collect()
    }

    /// The arguments of a function, from the values of the ports that it uses.
    pub fn arguments(&self, ports: &[Port], values: &[Val<'b>]) -> Vec<Val<'b>> {
        let value = |input: &Port| {
            let is_it = |port: &Port| (port.stream, port.field) == (input.stream, input.field);
            ports.iter().position(is_it).map_or(self.code.zero(input.ty), |at| values[at])
        };
        self.inputs.iter().map(value).collect()
    }

    /// The values of some ports for `count` elements along an axis. `is_packed` says which streams have
    /// those as one aligned vector, if their type allows it.
    pub fn read_run(
        &self,
        ports: &[Port],
        (at, axis, count): (&[Index<'b>], usize, usize),
        is_packed: &dyn Fn(usize) -> bool,
    ) -> Vec<Vec<Val<'b>>> {
        let mut elements = vec![Vec::new(); count];
        for ports in ports.chunk_by(|a, b| a.stream == b.stream) {
            let stream = ports[0].stream;
            let fields = self.all[stream].dtype().fields().len();
            let memory =
                self.vectors_of(ports[0], count).filter(|_| count == 1 || is_packed(stream));
            let vector =
                memory.map(|memory| memory.read_vector("packet", at[stream], count * fields));
            for (k, element) in elements.iter_mut().enumerate() {
                element.extend(match &vector {
                    Some(vector) => {
                        ports.iter().map(|port| vector[k * fields + port.field]).collect()
                    }
                    None => self.read(ports, &self.moved(at, axis, k), None),
                });
            }
        }
        elements
    }

    /// The same for writing the one output.
    pub fn write_run(
        &self,
        (at, axis): (&[Index<'b>], usize),
        elements: &[Vec<Val<'b>>],
        is_packed: bool,
    ) {
        let port = self.outputs[0];
        match self.vectors_of(port, elements.len()).filter(|_| elements.len() == 1 || is_packed) {
            Some(memory) => memory.write_vector(at[port.stream], &elements.concat()),
            None => elements
                .iter()
                .enumerate()
                .for_each(|(k, it)| self.write(&self.moved(at, axis, k), it)),
        }
    }

    /// The memory behind a port, if so many neighbouring elements of it can be a vector.
    pub fn vectors_of(&self, port: Port, count: usize) -> Option<Memory<'b>> {
        let dtype = self.all[port.stream].dtype();
        let is_mapped = self.code.draft.kernel.maps.iter().any(|map| map.stream == port.stream);
        let fits =
            !dtype.is_struct() && count * dtype.fields().len() > 1 && count * dtype.size() <= 32;
        self.memory(port).filter(|_| fits && !is_mapped)
    }

    /// Private arrays that hold `len` values of some ports.
    pub fn hold(&self, ports: &[Port], len: usize) -> Records<'b> {
        let types = Vec::from_iter(ports.iter().map(|port| port.ty));
        Records::new(self.code, "x", &types, Space::Private(len))
    }

    /// The body's results for the values of the inputs.
    pub fn element(&self, inputs: &[Val<'b>]) -> Vec<Val<'b>> {
        self.code.call(Callee::Element, "result", inputs)
    }

    /// The body's results for the inputs at some positions.
    pub fn element_at(&self, at: &[Index<'b>]) -> Vec<Val<'b>> {
        self.element(&self.read(&self.inputs, at, None))
    }

    /// Whether a packet of a port's stream moves as one vector.
    pub fn is_vector(&self, port: &Port) -> bool {
        let stream = self.all[port.stream];
        self.design.vectored.contains(&port.stream)
            && stream != Stream::Position
            && self.design.width * stream.dtype().fields().len() > 1
    }

    /// Reads the aligned packet at some positions into packet `number` of `held`.
    pub fn load_packet(&self, held: &Records<'b>, number: Index<'b>, at: &[Index<'b>]) {
        self.load_some(held, number, at, &|_| true);
    }

    /// The same for only the streams that are wanted.
    pub fn load_some(
        &self,
        held: &Records<'b>,
        number: Index<'b>,
        at: &[Index<'b>],
        is_wanted: &dyn Fn(usize) -> bool,
    ) {
        let (width, mut arrays) = (self.design.width, &held.0[..]);
        for ports in self.inputs.chunk_by(|a, b| a.stream == b.stream) {
            let (first, stream) = (ports[0], ports[0].stream);
            let values = match self.memory(first) {
                _ if !is_wanted(stream) => Vec::new(),
                Some(memory) if self.is_vector(&first) => {
                    let name = format!("{}_packet", self.name(stream));
                    memory.read_vector(&name, at[stream], width * ports.len())
                }
                // The mask changes nothing, and tells the compiler that the packet is aligned.
                None if width > 1 && self.design.vectored.contains(&stream) => {
                    let start = at[stream] & !(width - 1);
                    (0..width).map(|k| (start | k).wide().0).collect()
                }
                _ => (0..width).flat_map(|k| self.read(ports, &self.along(at, k), None)).collect(),
            };
            for (index, value) in values.into_iter().enumerate() {
                arrays[index % ports.len()].write(number * width + index / ports.len(), value);
            }
            arrays = &arrays[ports.len()..];
        }
    }

    /// Writes the fields of the outputs for each element of the aligned packet at some positions.
    pub fn store_packet(&self, at: &[Index<'b>], elements: &[Vec<Val<'b>>]) {
        let mut fields = 0..0;
        for ports in self.outputs[..elements[0].len().min(self.outputs.len())]
            .chunk_by(|a, b| a.stream == b.stream)
        {
            fields = fields.end..fields.end + ports.len();
            let values = elements.iter().map(|element| &element[fields.clone()]);
            match self.memory(ports[0]).filter(|_| self.is_vector(&ports[0])) {
                Some(memory) => {
                    memory.write_vector(at[ports[0].stream], &Vec::from_iter(values).concat())
                }
                None => values
                    .enumerate()
                    .for_each(|(k, values)| self.write_ports(ports, &self.along(at, k), values)),
            }
        }
    }
}
