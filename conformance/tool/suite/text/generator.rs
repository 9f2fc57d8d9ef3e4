//! Random OpenCL C with nothing undefined in it, and with no brackets that C does not need.

use clarray_core::dtype::Prim::{self, *};

/// The variables of every function and block, with their types.
const VARIABLES: [(&str, &str, Prim); 10] = [
    ("char", "c", I8),
    ("unsigned char", "uc", U8),
    ("short", "h", I16),
    ("ushort", "uh", U16),
    ("int", "k", I32),
    ("unsigned", "u", U32),
    ("long", "l", I64),
    ("unsigned long", "ul", U64),
    ("float", "f", F32),
    ("double", "d", F64),
];

/// The binary operators, from those that bind least tightly.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Each call is inlined, and drivers build long kernels slowly.
const MAX_CALLS: usize = 1;

const ATOM: usize = LEVELS.len() + 1;

/// What the device under test can be held to.
#[derive(Clone, Copy)]
pub struct Abilities {
    pub double: bool,
    pub float_division: bool,
}

struct Term {
    text: String,
    /// 0 for `?:`, then one for each of `LEVELS`, then `ATOM`.
    level: usize,
    ty: Prim,
    /// Its magnitude is at most 2 to this power.
    bits: u32,
}

fn promoted(ty: Prim) -> Prim {
    if ty.size() < 4 { I32 } else { ty }
}

fn usual(a: Prim, b: Prim) -> Prim {
    let either = |ty: &Prim| [a, b].contains(ty);
    [F64, F32, U64, I64, U32].into_iter().find(either).unwrap_or(I32)
}

impl Term {
    fn new(text: String, level: usize, ty: Prim, bits: u32) -> Term {
        let bits = match ty {
            F32 | F64 => bits,
            U32 | U64 => ty.bits(),
            _ => bits.min(ty.bits()),
        };
        Term { text, level, ty, bits }
    }

    /// The text, as an operand that must bind at least so tightly.
    fn at(&self, level: usize) -> String {
        if self.level >= level { self.text.clone() } else { format!("({})", self.text) }
    }

    /// A float within a range that every type can take.
    fn tamed(self) -> Term {
        if !self.ty.is_float() {
            return self;
        }
        let suffix = if self.ty == F32 { "f" } else { "" };
        Term::new(format!("fmin(fabs({}), 127.5{suffix})", self.text), ATOM, self.ty, 7)
    }

    fn cast(self, to: Prim) -> Term {
        let name = VARIABLES.iter().find(|variable| variable.2 == to).unwrap().0;
        let from = if to.is_float() { self.short() } else { self.tamed() };
        let bits = if to.is_signed() || to.is_float() { from.bits } else { to.bits() };
        Term::new(format!("({name}){}", from.at(ATOM)), ATOM, to, bits)
    }

    /// Drivers differ in how they round a 64-bit integer to a float.
    fn short(self) -> Term {
        if matches!(self.ty, I64 | U64) { self.cast(I32) } else { self }
    }

    fn whole(self) -> Term {
        if self.ty.is_float() { self.cast(I32) } else { self }
    }

    fn join(self, operator: &str, other: Term, ty: Prim, bits: u32) -> Term {
        let level = 1 + LEVELS.iter().position(|level| level.contains(&operator)).unwrap();
        Term::new(format!("{} {operator} {}", self.at(level), other.at(level + 1)), level, ty, bits)
    }
}

/// Makes its choices from a list of numbers, so that a failure shrinks. 0 is the simplest choice.
pub struct Generator<'d> {
    dice: std::slice::Iter<'d, u16>,
    abilities: Abilities,
    is_in_helper: bool,
    loops: usize,
    calls: usize,
}

impl<'d> Generator<'d> {
    pub fn new(dice: &'d [u16], abilities: Abilities) -> Generator<'d> {
        Generator { dice: dice.iter(), abilities, is_in_helper: false, loops: 0, calls: 0 }
    }

    fn roll(&mut self, sides: usize) -> usize {
        self.dice.next().map_or(0, |&die| usize::from(die) % sides)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.roll(choices.len())]
    }

    fn variables(&self) -> &'static [(&'static str, &'static str, Prim)] {
        &VARIABLES[..VARIABLES.len() - usize::from(!self.abilities.double)]
    }

    fn variable(&mut self) -> Term {
        let (_, name, ty) = self.pick(self.variables());
        Term::new(name.into(), ATOM, ty, if ty.is_float() { 12 } else { ty.bits() })
    }

    fn leaf(&mut self) -> Term {
        let (text, ty, bits) = match self.roll(8) {
            0 => self.pick(&[("1", I32, 0), ("7", I32, 3), ("0x41", I32, 7), ("017", I32, 4)]),
            1 => self.pick(&[
                ("3u", U32, 2),
                ("0x80000000", U32, 32),
                ("2147483648", I64, 31),
                ("5L", I64, 3),
            ]),
            2 => {
                self.pick(&[("1.1f", F32, 1), ("2.5e1f", F32, 5), ("9UL", U64, 4), ("'z'", I32, 7)])
            }
            3 if !self.is_in_helper => {
                self.pick(&[("i", I64, 8), ("x[i]", I32, 32), ("s", I16, 16)])
            }
            _ => return self.variable(),
        };
        Term::new(text.into(), ATOM, ty, bits)
    }

    fn term(&mut self, depth: usize) -> Term {
        let kind = if depth == 0 { 0 } else { self.roll(16) };
        if kind == 0 {
            return self.leaf();
        }
        let a = self.term(depth - 1);
        match kind {
            1 => a.cast(self.pick(self.variables()).2),
            2 => {
                let (ty, operator) = (promoted(a.ty), self.pick(&["!", "-", "~"]));
                let a = if operator == "~" { a.whole() } else { a };
                let a = if ty.is_signed() && a.bits + 1 >= ty.bits() {
                    a.cast(ty.unsigned())
                } else {
                    a
                };
                let ty = if operator == "!" { I32 } else { promoted(a.ty) };
                Term::new(format!("{operator} {}", a.at(ATOM)), ATOM, ty, a.bits + 1)
            }
            3 => {
                let (b, c) = self.pair(depth);
                let text = format!("{} ? {} : {}", a.whole().at(1), b.text, c.text);
                Term::new(text, 0, usual(b.ty, c.ty), b.bits.max(c.bits))
            }
            4 => {
                let (ty, b) = (self.pick(&VARIABLES[..8]).2, self.term(depth - 1));
                let name =
                    self.pick(&["min", "max", "rotate", "mul_hi", "add_sat", "sub_sat", "hadd"]);
                Term::new(format!("{name}({}, {})", a.cast(ty).text, b.cast(ty).text), ATOM, ty, 64)
            }
            5 if !self.is_in_helper && self.calls < MAX_CALLS => {
                self.calls += 1;
                let (a, b) = (a.whole().text, self.term(depth - 1).whole().text);
                Term::new(format!("helper({a}, {b})"), ATOM, I16, 16)
            }
            6 if !self.is_in_helper => {
                let index = a.cast(U32).text;
                Term::new(format!("x[{index} % n]"), ATOM, I32, 32)
            }
            _ => {
                let level = self.pick(&[8, 9, 8, 9, 8, 0, 1, 2, 3, 4, 5, 6, 7]);
                let (operator, b) = (self.pick(LEVELS[level]), self.term(depth - 1));
                self.binary(a, operator, b)
            }
        }
    }

    fn pair(&mut self, depth: usize) -> (Term, Term) {
        let (a, b) = (self.term(depth - 1), self.term(depth - 1));
        if usual(a.ty, b.ty).is_float() { (a.short(), b.short()) } else { (a, b) }
    }

    fn binary(&mut self, a: Term, operator: &str, b: Term) -> Term {
        let takes_floats = match operator {
            "%" | "<<" | ">>" | "&" | "|" | "^" => false,
            "/" => self.abilities.float_division,
            "*" => a.bits + b.bits < 100,
            _ => true,
        };
        let (a, b) = match usual(a.ty, b.ty).is_float() {
            true if takes_floats => (a.short(), b.short()),
            _ => (a.whole(), b.whole()),
        };
        let (ty, widest) = (usual(a.ty, b.ty), a.bits.max(b.bits));
        match operator {
            "+" | "-" | "*" => {
                let bits = if operator == "*" { a.bits + b.bits } else { widest + 1 };
                let overflows = ty.is_signed() && bits + 1 >= ty.bits();
                let (a, ty) =
                    if overflows { (a.cast(ty.unsigned()), ty.unsigned()) } else { (a, ty) };
                a.join(operator, b, ty, bits)
            }
            "/" | "%" => {
                // Neither 0 nor -1.
                let (b, sign) = (b.whole(), self.pick(&["2 +", "-2 -"]));
                let b = if a.ty.is_float() { b.short() } else { b };
                let b = Term::new(format!("{sign} ({} & 7)", b.at(5)), 9, promoted(b.ty), 4);
                let (ty, bits) = (usual(a.ty, b.ty), a.bits.max(4));
                a.join(operator, b, ty, bits)
            }
            "<<" | ">>" => {
                let ty = if operator == "<<" { promoted(a.ty).unsigned() } else { promoted(a.ty) };
                let (bits, a) = (a.bits, if operator == "<<" { a.cast(ty) } else { a });
                a.join(operator, b, ty, bits)
            }
            "&" | "|" | "^" => a.join(operator, b, ty, widest + 1),
            _ => a.join(operator, b, I32, 0),
        }
    }

    fn assignment(&mut self) -> String {
        let (target, value) = (self.variable(), self.term(3));
        let name = &target.text;
        if target.ty.is_float() {
            return format!("{name} = {} - 40;", value.cast(target.ty).tamed().text);
        }
        let value = value.tamed();
        let ty = usual(target.ty, value.ty);
        let wraps = !ty.is_signed() || target.bits + value.bits + 2 < ty.bits();
        match self.roll(6) {
            1 if !target.ty.is_signed() || target.ty.size() < 4 => {
                self.pick(&["@++;", "--@;", "k ^= @--;", "l ^= ++@;"]).replace('@', name)
            }
            2 | 3 if ty.is_integer() && wraps => {
                format!("{name} {} {};", self.pick(&["+=", "-=", "*="]), value.text)
            }
            4 | 5 if ty.is_integer() => {
                format!("{name} {} {};", self.pick(&["^=", "|=", ">>=", "^="]), value.text)
            }
            _ => format!("{name} = {};", value.text),
        }
    }

    fn statement(&mut self, depth: usize) -> String {
        let kind = self.roll(if depth == 0 { 4 } else { 11 });
        let (test, iteration) = (self.term(2), format!("iteration{depth}"));
        let limit = format!("({} & 3)", self.term(1).cast(I32).text);
        match kind {
            2 if self.loops > 0 => {
                format!("if ({}) {};", test.text, self.pick(&["break", "continue"]))
            }
            3 if self.is_in_helper => {
                format!("if ({}) return {};", test.text, self.term(2).tamed().text)
            }
            4 => format!("if ({}) {}", test.text, self.statement(depth - 1)),
            5 => {
                let (first, second) = (self.block(depth - 1), self.term(2).text);
                let (middle, last) = (self.statement(depth - 1), self.block(depth - 1));
                format!("if ({}) {first} else if ({second}) {middle} else {last}", test.text)
            }
            6 => format!(
                "for (int {iteration} = 0; {iteration} <= {limit}; {iteration}++) {}",
                self.iteration(depth)
            ),
            7 => {
                let (test, body) = (test.at(3), self.iteration(depth));
                format!("{{ int {iteration} = 4; while ({iteration}-- && {test}) {body} }}")
            }
            8 => {
                format!(
                    "{{ int {iteration} = 0; do {} while (++{iteration} < {limit}); }}",
                    self.iteration(depth)
                )
            }
            9 => {
                let cases = ["case 2:", "default:", "case 0:"].map(|label| {
                    format!(
                        "{label} {} {}",
                        self.statement(depth - 1),
                        self.pick(&["break;", "", "if (c & 1) break;"])
                    )
                });
                format!("switch {limit} {{\n{}\n}}", cases.join("\n"))
            }
            10 => format!("{{ {} {} (uh += 3); }}", test.at(3), self.pick(&["&&", "||"])),
            _ => self.assignment(),
        }
    }

    fn iteration(&mut self, depth: usize) -> String {
        self.loops += 1;
        let body = self.block(depth - 1);
        self.loops -= 1;
        body
    }

    fn block(&mut self, depth: usize) -> String {
        let statements: Vec<String> =
            (0..1 + self.roll(3)).map(|_| self.statement(depth)).collect();
        format!("{{\n{}\n}}", statements.join("\n"))
    }

    /// Declares the variables from two `uint`s, runs some statements, and gives a `ulong` `hash`.
    fn work(&mut self, [a, b]: [&str; 2], depth: usize) -> String {
        let (mut first, mut hash) = (String::new(), String::from("ulong hash = 0;\n"));
        for (number, (c_name, name, ty)) in self.variables().iter().enumerate() {
            let (start, bits) = match ty {
                F32 => (format!("(char){a} * 0.125f"), "as_uint(fabs(f)) + (f < 0)"),
                F64 => (format!("(char){b} * 0.1"), "as_ulong(fabs(d)) + (d < 0)"),
                I64 | U64 => (format!("(ulong){a} * {b} - {b}"), *name),
                _ => (format!("{a} >> {number} ^ {b}"), *name),
            };
            first += &format!("{c_name} {name} = {start};\n");
            hash += &format!("hash = hash * 1000003 + {bits};\n");
        }
        format!("{first}{}\n{}\n{hash}", self.block(depth), self.assignment())
    }

    /// The function that bodies call.
    pub fn helper(&mut self) -> String {
        self.is_in_helper = true;
        let work = self.work(["a", "b"], 1);
        self.is_in_helper = false;
        format!("short helper(uint a, uint b) {{\n{work}return hash >> 20;\n}}")
    }

    /// A block that reads `short s`, `int *x` and `uint *y`, and writes `out[i]`.
    pub fn body(&mut self, out: &str) -> String {
        format!("{{\n{}{out}[i] = hash;\n}}\n", self.work(["(uint)x[i]", "y[i]"], 2))
    }
}
