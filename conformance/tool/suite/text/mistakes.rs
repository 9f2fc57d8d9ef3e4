//! Text that is wrong, hostile, or saved in an unusual way.

use clarray::Error;
use clarray::kernel::{ElementwiseKernel, ReductionKernel};
use clarray_conformance::subject::runner;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::{array, assert_says, is_host};

const PARAMETERS: &str = "float a, const float *x, float *y";

fn parse([preamble, parameters, body]: [&str; 3]) -> clarray::Result<ElementwiseKernel> {
    ElementwiseKernel::parse_with(preamble, parameters, body)
}

fn message(body: &str) -> String {
    parse(["", PARAMETERS, body]).unwrap_err().to_string()
}

/// Checks an error against the place that `§` marks in one of three texts.
#[track_caller]
fn assert_points(marked: [&str; 3], words: &str) {
    let texts = marked.map(|text| text.replace('§', ""));
    let which = marked.iter().position(|text| text.contains('§')).unwrap();
    let before = marked[which].split('§').next().unwrap();
    let want = (before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
    let error = parse([&texts[0], &texts[1], &texts[2]]).expect_err(marked[which]);
    let Error::InvalidSource { part, line, column, reason, .. } = &error else { panic!("{error}") };
    assert_eq!(
        (*part, (*line, *column)),
        (["preamble", "parameters", "body"][which], want),
        "{error}"
    );
    assert!(reason.contains(words), "{error}");
}

#[apply(check)]
fn each_mistake_is_pointed_at() {
    for (body, words) in [
        ("y[i] = x[i] +§", "expected an expression, found the end"),
        ("y[i] = (x[i]§;", "expected `)`"),
        ("y[i] = 1\n§y[i] = 2", "expected `;`"),
        ("y[i] = 1;\n  y[i] = §z[i]", "unknown name `z`"),
        ("y[i] = §sine(a)", "unknown function `sine`"),
        ("y[i] = §pow(a)", "takes 2 arguments"),
        ("§real t = a", "Preamble::with_type"),
        ("§x[i] = 1", "`x`, which is `const`"),
        ("§i = 1", "constant"),
        ("y[i] = §x", "add a subscript"),
        ("§y = 1", "lack a subscript"),
        ("y[§a] = 1", "an index is an integer"),
        ("y[i, §0] = 1", "one index"),
        ("y[i] = a §% 2", "expected an integer"),
        ("y[i] = §1.5.2", "not a number"),
        ("y[i] = §99999999999999999999", "not a number"),
        ("y[i] = §1f", "not a number"),
        ("y[i] = a.§x", "no member"),
        ("int t, §t;", "declared twice"),
        ("{ int t; } y[i] = §t", "unknown name"),
        ("int t[2]; §t[2] = 0", "out of bounds"),
        ("§break", "outside any loop"),
        ("switch (i) { case 1: §case 1: }", "twice"),
        ("y[i] = 1 §/* open", "no `*/`"),
        ("y[i] = a §− 1", "U+2212"),
        ("#§if 1\ny[i] = 1", "no `#endif`"),
        ("§half4 v", "use `float`"),
        ("float2 v; v.§z = 1", "picks no components that a `float2` has"),
        ("float2 v; v.§xx = v", "names a component twice"),
        ("float4 v = (§float4)(a, a)", "has 4 components, and is given 2"),
        ("int2 k; float2 v = §k", "only through `convert_float2`"),
        ("int2 k; k §* a", "cannot join a `int2` and a `float`"),
        ("float2 v; if (v §> 0) return", "use `any` or `all`"),
        ("float2 v; §convert_int4(v)", "another length"),
        ("§as_uint2(a)", "cannot take the bits of a `float`"),
        ("(§(uchar *)y)[i] = 1", "some bytes of a number"),
        ("§atomic_cmpxchg((ulong *)y, 0, 1)", "update each number of the array by itself"),
        ("§atomic_or(y, 1)", "cannot update a `float`"),
        ("§atomic_fetch_add(y, 1)", "`atomic_add`"),
        ("(§void *)y", "name the type"),
        ("struct { int k; §union { int u; }; } s", "members without a name"),
        ("struct { int §k : 3; } s", "shifts and masks"),
        ("typedef float *§p", "write the `*` at each use"),
        ("§__local float t[4]", "clarray::opencl"),
        ("§barrier(CLK_LOCAL_MEM_FENCE)", "clarray::opencl"),
        ("§printf(\"%f\", a)", "write the value to an array"),
        ("§goto end", "clarray::opencl"),
        ("y[§get_global_id(0)] = 1", "the index is `i`"),
        ("#§include <other.h>", "clarray::opencl"),
    ] {
        assert_points(["", PARAMETERS, body], words);
    }
    assert_points(["", "float a §float *x", ""], "expected `,`");
    assert_points(["", "§point *p", ""], "unknown type `point`");
    assert_points(["", "§float a", ""], "at least one array");
    assert_points(["", "float *x, int §x", ""], "declared twice");
    assert_points(["", "float *x, int §i", ""], "index");
    assert_points(["", "§", ""], "expected a type");
    assert_points(["int f(int k) { return §f(k); }", PARAMETERS, "f(1)"], "calls itself");
    assert_points(["float f() { return §a; }", PARAMETERS, "f()"], "unknown name `a`");
    assert_points(["__kernel void f(§__local float *t) {}", PARAMETERS, "f(y)"], "`__local`");
    assert_points(["void f(int *p) {}", PARAMETERS, "f(§y)"], "pointer to `int`");

    let reduction =
        |map, reduce, zero| ReductionKernel::<f32>::parse(PARAMETERS, map, reduce, zero);
    assert_says(reduction("x[i]", "y[0] = a", "0"), &["reduce, line 1, column 1", "cannot write"]);
    assert_says(reduction("x[i]", "a+x[i]", "0"), &["reduce, line 1, column 5", "`i`"]);
    assert_says(reduction("x[i]", "a+b", ""), &["neutral, line 1, column 1"]);
}

#[apply(check)]
fn the_caret_stands_under_the_mistake_whatever_comes_before() {
    let head = |line, column| format!("body, line {line}, column {column}: unknown name `oops`\n");
    assert_eq!(message("\u{feff}oops"), head(1, 1) + "oops\n^^^^");
    assert_eq!(message("a;\r\n\r\n\ta + oops;\r\na"), head(3, 6) + "    a + oops;\n        ^^^^");
    assert_eq!(message("a;\roops"), head(2, 1) + "oops\n^^^^");
    assert_eq!(message("/* é 配列 */ oops"), head(1, 12) + "/* é 配列 */ oops\n             ^^^^");
    let (side, shown) = ("a;".repeat(5000), "a;".repeat(30));
    let excerpt = format!("...{shown}oops;{}a...\n{}^^^^", &shown[..54], " ".repeat(63));
    assert_eq!(message(&format!("{side}oops;{side}")), head(1, 10001) + &excerpt);
}

#[apply(check)]
fn line_ends_spacing_and_the_last_semicolon_do_not_matter() {
    let texts = [
        "#define HALF \\\n 0.5f\n// Halves.\nfloat half_of(float v) {\n return HALF * v;\n}\n",
        "float a, // the scale\n __global const float * restrict x,\n float y[],\n",
        "if (i < n) {\n y[i] = a * half_of(x[i]); // é\n}\n y[i] += 1;\n",
    ];
    let changes: [fn(&str) -> String; 9] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', "\r"),
        |text| text.replace('\n', " \t\n"),
        |text| text.replace(' ', "\t"),
        |text| text.replace(" * ", "\u{a0}*\u{3000}"),
        |text| format!("\u{feff}{text}"),
        |text| format!("\n\n{text}\n\n"),
        |text| text.trim_end_matches(['\n', ';', ',']).into(),
    ];
    for change in changes {
        let (texts, mut y) = (texts.map(change), array(&[0.0f32]));
        let kernel = parse([&texts[0], &texts[1], &texts[2]]).unwrap();
        kernel.run((3, array(&[4.0f32]), &mut y)).unwrap();
        assert_eq!(y.to_vec().unwrap(), [7.0], "{texts:?}");
    }
}

fn on_small_stack(work: impl FnOnce() + Send + 'static) {
    if is_host() {
        std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
    }
}

#[apply(check)]
fn nesting_is_refused_beyond_256_levels() {
    on_small_stack(|| {
        for (open, core, close) in [
            ("(", "a", ")"),
            ("(i || i && i | i ^ i & i == i < i << i + i * ", "i", ")"),
            ("{", "", "}"),
            ("if (a) {", "", "}"),
            ("for (;;) ", ";", ""),
            ("switch (i) { default: ", "", "}"),
            ("!", "a", ""),
            ("(int)", "a", ""),
            ("a = ", "1", ""),
            ("a ? 1 : ", "2", ""),
            ("sin(", "a", ")"),
            ("SAME(", "a", ")"),
        ] {
            let nested = |depth: usize| {
                let body = format!("{}{core}{}", open.repeat(depth), close.repeat(depth));
                parse(["#define SAME(x) x", PARAMETERS, &body])
            };
            if let Err(error) = nested(256) {
                assert!(open.contains("||") && error.to_string().contains("nested"), "{error}");
            }
            assert_says(nested(257), &["nested more than 256 deep"]);
            assert!(nested(20_000).is_err());
        }
    });
}

#[apply(check)]
fn text_cannot_grow_without_bound() {
    on_small_stack(|| {
        let body = |body: &str| parse(["", PARAMETERS, body]);
        assert_says(body(&" ".repeat((1 << 20) + 1)), &["1 MiB"]);
        assert!(body(&" ".repeat(1 << 20)).is_ok());
        assert!(body(&format!("y[i] = a{}", " + a, a && a".repeat(10_000))).is_ok());
        assert!(body(&format!("{};", "if (a) y[i] = 1; else ".repeat(10_000))).is_ok());
        assert_says(body(&format!("a{}", ".x".repeat(100_000))), &["nested"]);
        assert_says(body("int t[100][100]"), &["at most 256"]);
        assert_says(body("union { uchar c; float16 v[8]; } u"), &["at most 256"]);
        assert_says(body(&format!("float2 v; v{}", ".yx".repeat(100_000))), &["nested"]);
        assert_says(body(&format!("{}y", "(int *)".repeat(300))), &["nested"]);
        assert_says(body(&format!("int k = {}", "{ .x = ".repeat(300))), &["nested"]);

        let chain = |first: &str, next: &str, count: usize, body: &str| {
            let link =
                |k: usize| next.replace('@', &k.to_string()).replace('$', &(k - 1).to_string());
            let preamble: String =
                [first.into()].into_iter().chain((1..=count).map(link)).collect();
            parse([&preamble, PARAMETERS, &body.replace('@', &count.to_string())])
        };
        assert_says(chain("void f0() {}", "void f@() { f$(); f$(); }", 60, "f@()"), &["too large"]);
        assert_says(chain("void f0() {}", "void f@() { f$(); }", 5000, "f@()"), &["nested"]);
        let deep = format!("int f@() {{ return {}f$(){}; }}", "abs(".repeat(200), ")".repeat(200));
        assert_says(chain("int f0() { return 1; }", &deep, 20, "f@()"), &["nested"]);
        let doubled = "#define m@(x) m$(x##x)\n";
        assert_says(chain("#define m0(x) x\n", doubled, 60, "m@(a)"), &["macros grow"]);
        assert_says(chain("#define m0\n", "#define m@ m$ m$\n", 60, "m@"), &["macros grow"]);
        assert_says(
            chain("typedef int t0;", "typedef struct { t$ a, b; } t@;", 60, ""),
            &["at most"],
        );
        assert_says(
            chain("typedef int t0;", "typedef struct { t$ a; } t@;", 5000, ""),
            &["nested"],
        );
    });
}

const SAMPLES: [[&str; 3]; 4] = [
    [
        "#define J(a, b) a##b\nenum { K = 2 }; typedef union { uint2 u; float v[K]; } s;",
        PARAMETERS,
        "s t = {.v = {a, 1}}; J(float, 4) v = (float4)(vload2(0, x), as_float2(t.u.yx)); v.lo += v.hi > a ? v.s31 : 0;\n\
         atomic_cmpxchg((volatile uint *)y + i, 0, ((uint *)&v)[i]); *(float2 *)y = normalize(v.even);",
    ],
    [
        "",
        PARAMETERS,
        "for (int k = 0; k < 3; ++k) { if (x[k] > a) continue; y[i] += a*x[i] / 2.0; }",
    ],
    [
        "#define SQ(v) ((v) * (v))\n#if defined(SQ) && 2 > 1\ntypedef struct { float u[2]; int k; } s;\n\
         #endif\nfloat f(s *p, const float *q) { while (p->k--) if (q[1]) return p->u[p->k]; return 0; }",
        PARAMETERS,
        "s v = {{a, 0x1p2f}, 2}; y[i] = i && SQ(f(&v, x + 1)) ? sincos(a, &v.u[1]) : sizeof(s);",
    ],
    [
        "__constant uchar t[] = {1, 'a', 3u};",
        PARAMETERS,
        "cfloat_t z = cfloat_new(a, x[i]); switch (t[i] << 1) { case 2: z *= z; break; default: return; }\n\
         do atomic_add(&y[clz((short)i) % n], cfloat_abs(z)); while (--z.real > 1e1f);",
    ],
];

const PIECES: &str = "( ) [ ] { } , ; ? : * & - ! ~ = += << && . -> ++ # ## \\ \n \" ' /* // 0 1 -1 \
    0.5 1e 0x 4294967296 i n a x y z v t s f p é \u{0} void int ulong bool double cfloat_t const struct \
    typedef sizeof if else for do case return break continue define defined min rotate as_int select \
    float2 uchar16 union enum lo dot vstore3 atomic_xchg ...";

/// Splits a text where a word starts or ends, and between symbols.
fn tokens(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let is_word = |c: &char| c.is_alphanumeric() || *c == '_';
    characters.chunk_by(|a, b| is_word(a) && is_word(b)).map(String::from_iter).collect()
}

#[apply(check)]
fn mutated_text_is_an_error_with_a_place_or_a_kernel_that_runs() {
    let pieces: Vec<&str> = PIECES.split(' ').collect();
    let edits = vec((0..7u8, any::<[Index; 3]>()), 1..4);
    let outcome = runner(4000, 10).run(&(0..SAMPLES.len(), edits), |(sample, edits)| {
        let mut texts = SAMPLES[sample].map(tokens);
        for (kind, [part, at, other]) in edits {
            let text = &mut texts[*part.get(&[0, 0, 0, 1, 2, 2, 2, 2, 2])];
            text.push(String::new());
            let (at, from) = (at.index(text.len()), other.index(text.len()));
            match kind {
                0 => text[at].clear(),
                1 => text.swap(at, from),
                2 => text.truncate(at),
                3 => text[at] = text[from].clone(),
                4 => text.insert(at, format!(" {} ", other.get(&pieces))),
                _ => text[at] = other.get(&pieces).to_string(),
            }
        }
        let texts = texts.map(|text| text.concat());
        match parse([&texts[0], &texts[1], &texts[2]]) {
            Ok(mut kernel) => {
                let mut y = array(&[0.0f32; 3]);
                kernel.set_iteration_limit(100);
                let error =
                    kernel.run((2, array(&[1.0f32, 0.0, 3.0]), &mut y)).and(y.to_vec()).err();
                let is_ours = matches!(error, Some(Error::Internal { .. } | Error::Build { .. }));
                prop_assert!(!is_ours, "{texts:?}: {error:?}");
            }
            Err(Error::InvalidSource { excerpt, .. }) => prop_assert!(excerpt.ends_with('^')),
            Err(other) => prop_assert!(false, "{texts:?}: {other}"),
        }
        Ok(())
    });
    outcome.unwrap();
    SAMPLES.into_iter().for_each(|sample| drop(parse(sample).unwrap()));
}
