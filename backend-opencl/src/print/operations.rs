//! The OpenCL C for each operation of the IR.
//!
//! Integer arithmetic goes through unsigned types, where it wraps, and whatever C leaves
//! undefined is tested for first.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{BinaryOp, Intrinsic, Op, UnaryOp};

use super::random::philox;
use super::types::c_type;
use crate::quirks::{Target, correctly_rounded};

/// Prints operations, and collects the helper functions that they call.
pub struct Operations {
    pub target: Target,
    helpers: Vec<String>,
}

pub fn literal(value: Literal) -> String {
    let (ty, bits) = (value.prim(), value.bits());
    let suffix = if ty.size() == 8 { "ul" } else { "u" };
    if !ty.is_float() {
        return match value.to_integer() {
            small @ ..=0xffff if matches!(ty, Prim::U32 | Prim::U64) => format!("{small}{suffix}"),
            small @ -0x7fff_ffff..=0x7fff_ffff => format!("({}){small}", c_type(ty)),
            _ => format!("({}){bits:#x}{suffix}", c_type(ty)),
        };
    }
    let number = value.to_f64();
    let is_normal = if ty == Prim::F32 { (number as f32).is_normal() } else { number.is_normal() };
    if !is_normal && bits != 0 {
        return format!("as_{}({bits:#x}{suffix})", c_type(ty));
    }
    let text = format!("{value}{}", if ty == Prim::F32 { "f" } else { "" });
    if number < 0.0 { format!("({text})") } else { text }
}

/// The unsigned type that C does an integer type's arithmetic in without promoting it to `int`.
fn ring(ty: Prim) -> &'static str {
    if ty.size() == 8 { "ulong" } else { "uint" }
}

impl Operations {
    pub fn new(target: Target) -> Operations {
        Operations { target, helpers: Vec::new() }
    }

    pub fn helpers(&self) -> &[String] {
        &self.helpers
    }

    /// An operation on `args`, which need no brackets. Apart from a mask and an
    /// exponent they have type `ty`.
    pub fn expression(&mut self, op: Op, ty: Prim, args: &[String]) -> String {
        let is_inexact = ty == Prim::F32 && !self.target.divides_exactly;
        let rounded = is_inexact.then(|| correctly_rounded(op, self.target.has_fma)).flatten();
        if let Some(body) = rounded.or_else(|| self.target.driver.mended(op, ty).map(String::from))
        {
            return self.helper(&op.to_string(), ty, ty, args, &body);
        }
        match (op, args) {
            (Op::Unary(op), [a]) if ty.is_float() => float_unary(op, a),
            (Op::Unary(op), [a]) => integer_unary(op, ty, a),
            (Op::Binary(op), [a, b]) if is_plain(op, ty) => format!("{a} {} {b}", symbol(op)),
            (Op::Binary(op), _) if ty.is_float() => self.float_binary(op, ty, args),
            (Op::Binary(op), _) => self.integer_binary(op, ty, args),
            (Op::MulAdd, _) => format!("fma({})", args.join(", ")),
            (Op::Powi, _) => {
                let (t, one) = (c_type(ty), literal(Literal::of(ty, 1.0)));
                let inverse =
                    self.expression(Op::Binary(BinaryOp::Div), ty, &[one.clone(), "power".into()]);
                let body = format!(
                    "if (b == 2) return a * a;
                    {t} power = {one};
                    for (uint left = abs(b); left != 0u; left >>= 1) {{
                        if (left & 1u) power *= a;
                        a *= a;
                    }}
                    return b < 0 ? {inverse} : power;"
                );
                self.define("powi", ty, &format!("{t} a, int b"), ty, args, &body)
            }
            (Op::Select, [mask, a, b]) if self.target.driver.selects_by_bits(ty) => {
                format!("({})({b} ^ (({a} ^ {b}) & -(int){mask}))", c_type(ty))
            }
            (Op::Select, [mask, a, b]) => format!("{mask} ? {a} : {b}"),
            (Op::Cast(Prim::Bool), [a]) => {
                format!("(uchar)({a} != {})", literal(Literal::of(ty, 0.0)))
            }
            (Op::Cast(to), _) if ty.is_float() && !to.is_float() => {
                // The bounds are powers of two, which a float holds exactly.
                let (lowest, highest) = (Literal::lowest(to), Literal::highest(to));
                let [below, above] = [lowest.to_integer(), highest.to_integer() + 1]
                    .map(|bound| literal(Literal::of(ty, bound as f64)));
                // C chooses between short integers as `int`, so they may as well start as that.
                let wide = if to.size() < 4 { Prim::I32 } else { to };
                let [lowest, highest] = [lowest, highest]
                    .map(|bound| literal(Literal::from_bits(wide, bound.to_integer() as u64)));
                let (t, wide) = (c_type(to), c_type(wide));
                let body = format!(
                    "const {wide} inside = a > {below} && a < {above} ? ({wide})a : ({wide})0;
                    return ({t})(a <= {below} ? {lowest} : a >= {above} ? {highest} : inside);"
                );
                self.helper(&format!("saturate_{to}"), ty, to, args, &body)
            }
            (Op::Cast(to), [a]) => match self.target.driver.mended_cast(ty, to) {
                Some(body) => self.helper(&format!("to_{to}"), ty, to, args, body),
                None => format!("({}){a}", c_type(to)),
            },
            (Op::Random(word), _) => {
                self.helper(&format!("philox_{word}"), Prim::U64, word, args, &philox(word))
            }
            (Op::Bitcast(to), [a]) => format!("as_{}({a})", c_type(to)),
            _ => unreachable!("verified IR has no {op} of {} operands", args.len()),
        }
    }

    /// Calls a helper whose parameters `a`, `b` and `c` have type `ty`.
    fn helper(
        &mut self,
        name: &str,
        ty: Prim,
        returns: Prim,
        args: &[String],
        body: &str,
    ) -> String {
        let parameters = ["a", "b", "c"].map(|name| format!("{} {name}", c_type(ty)));
        self.define(name, ty, &parameters[..args.len()].join(", "), returns, args, body)
    }

    /// Calls a helper, which is defined if this is its first use.
    pub(super) fn define(
        &mut self,
        name: &str,
        ty: Prim,
        parameters: &str,
        returns: Prim,
        args: &[String],
        body: &str,
    ) -> String {
        self.call(c_type(returns), &format!("{name}_{ty}"), parameters, args, body)
    }

    /// Asks for the memory at a pointer to bytes.
    pub fn prefetch(&mut self, place: String) -> String {
        let body = self.target.driver.prefetch();
        self.call("void", "bring_to_cache", "global const uchar *place", &[place], body)
    }

    /// Calls a vendor's instruction.
    pub fn intrinsic(&mut self, intrinsic: &Intrinsic, args: &[String]) -> String {
        let ty = c_type(intrinsic.ty);
        let parameters = Vec::from_iter(('a'..).zip(args).map(|(name, _)| format!("{ty} {name}")));
        let list = if args.is_empty() { "void".into() } else { parameters.join(", ") };
        let returns = match intrinsic.results {
            0 => "void".into(),
            1 => ty.into(),
            len => format!("{ty}{len}"),
        };
        self.call(&returns, intrinsic.name, &list, args, intrinsic.code)
    }

    fn call(
        &mut self,
        returns: &str,
        name: &str,
        list: &str,
        args: &[String],
        body: &str,
    ) -> String {
        let helper = format!("static inline {returns} {name}({list}) {{\n{body}\n}}");
        if !self.helpers.contains(&helper) {
            self.helpers.push(helper);
        }
        format!("{name}({})", args.join(", "))
    }

    fn float_binary(&mut self, op: BinaryOp, ty: Prim, args: &[String]) -> String {
        use BinaryOp::*;
        let (t, word, both) = (c_type(ty), ring(ty), args.join(", "));
        // Between equal values, the union of the bits prefers `-0.0` and their common part `0.0`.
        let extreme = |order: &str, bits: &str| {
            format!(
                "const {t} tie = as_{t}(as_{word}(a) {bits} as_{word}(b));
                return a == b ? tie : (a {order} b || a != a) ? a : b;"
            )
        };
        match op {
            Min | Max if ty == Prim::F32 && self.target.has_extremes => {
                let name = if op == Min { "min" } else { "max" };
                self.helper(op.name(), ty, ty, args, &crate::quirks::warp::extreme(name))
            }
            Min => self.helper(op.name(), ty, ty, args, &extreme("<", "|")),
            Max => self.helper(op.name(), ty, ty, args, &extreme(">", "&")),
            Rem => format!("fmod({both})"),
            _ => format!("{} {} {}", args[0], symbol(op), args[1]),
        }
    }

    fn integer_binary(&mut self, op: BinaryOp, ty: Prim, args: &[String]) -> String {
        use BinaryOp::*;
        let (t, word, bits, (a, b)) = (c_type(ty), ring(ty), ty.bits(), (&args[0], &args[1]));
        let count = format!("({word})({})b", c_type(ty.unsigned()));
        let body = match (op, ty.is_signed()) {
            (Min | Max, _) => {
                return format!("{}({a}, {b})", if op == Min { "min" } else { "max" });
            }
            // As `int` these cannot overflow, and a divisor of 0 becomes 1 without a branch.
            (Div, _) if bits < 32 => format!("return ({t})(a / (b | (b == 0)) & -(b != 0));"),
            (Rem, _) if bits < 32 => format!("return ({t})(a % (b | (b == 0)));"),
            (Div, true) => {
                format!("return b == 0 ? ({t})0 : b == -1 ? ({t})-({word})a : ({t})(a / b);")
            }
            (Rem, true) => format!("return b == 0 || b == -1 ? ({t})0 : ({t})(a % b);"),
            (Div | Rem, false) => format!("return b == 0 ? ({t})0 : ({t})(a {} b);", symbol(op)),
            (Shl, _) | (Shr, false) => {
                format!("return {count} < {bits}u ? ({t})(({word})a {} b) : ({t})0;", symbol(op))
            }
            (Shr, true) => format!("return ({t})(a >> min({count}, ({word}){}));", bits - 1),
            (Pow, signed) => format!(
                "{}{word} power = 1, square = ({word})a;
                for ({word} left = {count}; left != 0; left >>= 1) {{
                    if (left & 1) power *= square;
                    square *= square;
                }}
                return ({t})power;",
                // Of a negative exponent's bits only the lowest matters to 1 and -1.
                if signed { "if (b < 0 && a != 1 && a != -1) return 0;\n" } else { "" }
            ),
            _ => return format!("({t})(({word}){a} {} ({word}){b})", symbol(op)),
        };
        self.helper(op.name(), ty, ty, args, &body)
    }
}

/// Whether C's own operator does just what the IR asks, with no conversion and no test.
pub fn is_plain(op: BinaryOp, ty: Prim) -> bool {
    use BinaryOp::*;
    let is_word = matches!(ty, Prim::U32 | Prim::U64);
    match op {
        Add | Sub | Mul => is_word,
        And | Or | Xor => is_word || ty == Prim::Bool,
        _ => op.is_comparison(),
    }
}

pub fn symbol(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add => "+",
        Sub => "-",
        Mul => "*",
        Div => "/",
        Rem => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        Shr => ">>",
        Less => "<",
        LessEqual => "<=",
        Equal => "==",
        NotEqual => "!=",
        Min | Max | Pow | Atan2 | Atan2Pi | Hypot => unreachable!("{} is a function", op.name()),
    }
}

fn integer_unary(op: UnaryOp, ty: Prim, a: &str) -> String {
    let (t, word) = (c_type(ty), ring(ty));
    match op {
        UnaryOp::Not if ty == Prim::Bool => format!("!{a}"),
        UnaryOp::Not => format!("({t})~{a}"),
        UnaryOp::Neg => format!("({t})-({word}){a}"),
        UnaryOp::Abs if ty.is_signed() => format!("({t})abs({a})"),
        UnaryOp::Abs => a.into(),
        _ => unreachable!("verified IR has no {} of {ty}", op.name()),
    }
}

fn float_unary(op: UnaryOp, a: &str) -> String {
    use UnaryOp::*;
    let builtin = match op {
        Neg => return format!("-{a}"),
        Abs => "fabs",
        RoundTiesEven => "rint",
        Sqrt | Floor | Ceil | Trunc | Round => op.name(),
        _ => unreachable!("a module calls the formula of {}", op.name()),
    };
    format!("{builtin}({a})")
}
