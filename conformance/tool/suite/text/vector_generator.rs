//! Random OpenCL C of vectors and unions, with nothing undefined in it.

/// Each has a variable of 4 components that is named after it. Signed integers only meet operators
/// that cannot overflow.
const TYPES: [&str; 6] = ["uchar", "short", "int", "uint", "ulong", "float"];

/// Makes its choices from a list of numbers, so that a failure shrinks. 0 is the simplest choice.
pub struct VectorGenerator<'d>(pub std::slice::Iter<'d, u16>);

fn signed(ty: &str) -> &str {
    if ty == "float" { "int" } else { ty.trim_start_matches('u') }
}

fn name(ty: &str, len: usize) -> String {
    if len == 1 { ty.into() } else { format!("{ty}{len}") }
}

impl VectorGenerator<'_> {
    fn roll(&mut self, sides: usize) -> usize {
        self.0.next().map_or(0, |&die| usize::from(die) % sides)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.roll(choices.len())]
    }

    fn swizzle(&mut self, ty: &str, len: usize) -> String {
        let picked = match (self.roll(3), len) {
            (1, 2) => self.pick(&["lo", "hi", "even", "odd"]).into(),
            (2, ..=4) => (0..len).map(|_| self.pick(&['x', 'y', 'z', 'w'])).collect(),
            _ => format!(
                "s{}",
                String::from_iter((0..len).map(|_| self.pick(&['0', '1', '2', '3'])))
            ),
        };
        format!("{ty}s.{picked}")
    }

    /// Signed integers of the size of `ty`, in which each bit is set or none is.
    fn test(&mut self, ty: &str, len: usize, depth: usize) -> String {
        let (a, b) = (self.term(ty, len, depth), self.term(ty, len, depth));
        let operators: &[&str] =
            if ty == "float" { &["<", ">=", "!="] } else { &["<", "==", ">=", "&&", "||"] };
        format!("({a} {} {b})", self.pick(operators))
    }

    /// Floats stay small whole numbers or halves, which every type can take.
    fn term(&mut self, ty: &str, len: usize, depth: usize) -> String {
        let (whole, is_float, wraps) = (name(ty, len), ty == "float", ty.starts_with('u'));
        let kind = if depth == 0 || len == 1 { 0 } else { self.roll(11) };
        let depth = depth.saturating_sub(1);
        match kind {
            1 => {
                let first =
                    self.pick(&[[1, 1, 1], [1, 2, 2], [1, 2, 3], [4, 4, 4]][(len - 2).min(3)]);
                format!(
                    "({whole})({}, {})",
                    self.term(ty, first, depth),
                    self.term(ty, len - first, depth)
                )
            }
            2 => {
                let from = self.pick(&TYPES);
                match (self.term(from, len, depth), is_float) {
                    (x, true) => format!("convert_{whole}(convert_char{len}_sat({x}))"),
                    (x, _) if from == "float" => {
                        format!("convert_{whole}_sat{}({x})", self.pick(&["", "_rte", "_rtn"]))
                    }
                    (x, _) => format!(
                        "convert_{whole}{}({x})",
                        self.pick(&["_sat", if wraps { "" } else { "_sat" }])
                    ),
                }
            }
            3 => format!(
                "({} ? {} : {})",
                self.test(ty, len, depth),
                self.term(ty, len, depth),
                self.term(ty, len, 0)
            ),
            4 if !is_float => {
                let (a, b) = (self.term(ty, len, depth), self.term(ty, len, 0));
                format!(
                    "select({a}, {b}, as_{}({}))",
                    name(signed(ty), len),
                    self.term(ty, len, depth)
                )
            }
            5 if !is_float => format!("as_{whole}({})", self.test(ty, len, depth)),
            6 => {
                let all = ["min", "max", "rotate", "add_sat", "mul_hi", "hadd"];
                let function = self.pick(if is_float { &["fmin", "fmax", "fdim"] } else { &all });
                format!("{function}({}, {})", self.term(ty, len, depth), self.term(ty, len, depth))
            }
            7 if !is_float => format!("(~{})", self.term(ty, len, depth)),
            8.. => {
                let operators: &[&str] = match (is_float, wraps) {
                    (true, _) => &["+", "-"],
                    (_, true) => &["+", "-", "*", "<<", ">>", "^"],
                    _ => &["&", "|", ">>"],
                };
                let other = self.pick(&[len, len, 1]);
                format!(
                    "({} {} {})",
                    self.term(ty, len, depth),
                    self.pick(operators),
                    self.term(ty, other, depth)
                )
            }
            _ => self.swizzle(ty, len),
        }
    }

    fn statement(&mut self) -> String {
        let ty = self.pick(&TYPES);
        let (place, len) =
            self.pick(&[("", 4), (".lo", 2), (".odd", 2), (".s30", 2), (".zxy", 3), (".wzyx", 4)]);
        let value = match self.roll(4) {
            1 if len == 4 => format!("{}.{}", self.term(ty, 8, 2), self.pick(&["hi", "even"])),
            _ => self.term(ty, len, 3),
        };
        let value = if ty == "float" { format!("clamp({value}, -99.5f, 99.5f)") } else { value };
        match self.roll(6) {
            1 => format!(
                "if ({}({})) {ty}s{place} = {value};",
                self.pick(&["any", "all"]),
                self.test("int", 2, 1)
            ),
            2 => format!(
                "{ty}s{place} = {value}; both.words = uints.hi; both.bytes[ints.x & 7] = uchars.y; shorts = both.halves;"
            ),
            3 => format!(
                "{ty}s{place} = {value}; uchars = as_uchar4(uints.y); uints = as_uint4(ulongs.odd);"
            ),
            _ => format!("{ty}s{place} = {value};"),
        }
    }

    /// A block that reads `int *x` and `uint *y`, and writes `out[i]`.
    pub fn body(&mut self, out: &str) -> String {
        let mut text = String::from(
            "{ union { uint2 words; short4 halves; uchar bytes[8]; } both; ulong4 hash = 0;
            uint4 uints = (uint4)(as_uint2(vload2(i / 2, x)), vload2(i % 7, y + 1)) ^ y[i];
            int4 ints = as_int4(uints.yzwx); ulong4 ulongs = upsample(uints, uints.wzyx);
            uchar4 uchars = as_uchar4(x[i]); short4 shorts = as_short4(uints.hi);
            float4 floats = convert_float4(uchars) * 0.5f - 9;\n",
        );
        (0..4).for_each(|_| text += &(self.statement() + "\n"));
        for ty in TYPES {
            let value =
                if ty == "float" { "convert_int4(floats * 2)".into() } else { format!("{ty}s") };
            text += &format!("hash = hash * 1000003 + convert_ulong4({value});\n");
        }
        text + &format!("{out}[i] = hash.x + 3 * hash.y + 5 * hash.z + 7 * hash.w; }}\n")
    }
}
