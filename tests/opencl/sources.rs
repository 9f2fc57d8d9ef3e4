//! Files, macros and options as users really have them.

use std::fs;

use clarray::opencl::Program;
use clarray::prelude::*;

use crate::support::{fails, get, getter, launch, on_device};

#[test]
fn a_file_builds_however_it_was_saved() {
    on_device(|device| {
        let text = format!("// Größe\n#define SUM 1 + \\\n 2\n{} // end", getter("SUM"));
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin1: Vec<u8> = text.chars().map(|character| character as u8).collect();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("my kernel.cl");
        for bytes in [windows.as_bytes(), &utf16, &latin1] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(get(&Program::from_file(device, &path)?)?, 3);
        }
        assert_eq!(get(&Program::builder(device).define("A", "1 2").build(&windows)?)?, 3);

        fs::write(&path, "\r\n\r\nint broken = ;").unwrap();
        fails(Program::from_file(device, &path), &["my kernel.cl:3:"]);
        fs::write(&path, "\n\0").unwrap();
        fails(Program::from_file(device, &path), &["my kernel.cl is not text", "line 2"]);
        fails(
            Program::from_file(device, folder.path().join("gone.cl")),
            &["cannot read", "gone.cl"],
        );
        Ok(())
    });
}

#[test]
fn include_folders_may_have_any_name() {
    on_device(|device| {
        let root = tempfile::Builder::new().prefix("my kernels").tempdir().unwrap();
        let [odd, other] = ["Größe -D X='1'", "by option"].map(|name| root.path().join(name));
        let files = [
            (root.path().join("main.cl"), format!("#include \"a.h\"\n{}", getter("A + B + C"))),
            (root.path().join("a.h"), "#include <b.h>\n#include \"c.h\"\n#define A 1".into()),
            (odd.join("b.h"), "\u{feff}#define B 20\r\n".into()),
            (odd.join("broken.h"), "\nint broken = ;".into()),
            (other.join("c.h"), "#define C 300".into()),
        ];
        for (path, text) in &files {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let option = format!("-I \"{}\"", other.display());
        let builder = Program::builder(device).include_dir(&odd).options(option);
        assert_eq!(get(&builder.build_file(&files[0].0)?)?, 321);
        let place = format!("{}:2:", files[3].0.display());
        fails(builder.build("#include \"broken.h\""), &[&place]);
        Ok(())
    });
}

#[test]
fn a_macros_value_stays_text() {
    on_device(|device| {
        let builder = Program::builder(device)
            .define("TEXT", "\"a  b -DHIDDEN -cl-fast-relaxed-math\"")
            .define("TWICE(x)", "(2 * (x))")
            .define("NOTHING", "")
            .define("MINUS", -3)
            .options("-D ONE -DTEN=10 -DSUM=\"(50 + 50)\"\n-DWORD=\\\"abc\\\" -cl-mad-enable");
        let source = "#if defined HIDDEN || defined __FAST_RELAXED_MATH__\n#error\n#endif\n"
            .to_owned()
            + &getter(
                "NOTHING 1000 * sizeof(TEXT) + TWICE(MINUS) + ONE + TEN + SUM + sizeof(WORD)",
            );
        assert_eq!(get(&builder.build(source)?)?, 36_000 - 6 + 111 + 4);
        Ok(())
    });
}

#[test]
fn bad_options_are_errors_that_name_them() {
    on_device(|device| {
        let new = || Program::builder(device);
        let cases = [
            (new().define("2x", 1), "\"2x\" is not the name of a macro"),
            (new().define("A -w", 1), "not the name of a macro"),
            (new().define("A", "1\n#error"), "must be one line"),
            (new().define("A", "1 \\"), "must be one line"),
            (new().options("-DA=\"1"), "quote is left open"),
            (new().options("-w -I"), "nothing follows -I"),
            (new().options("-w\0"), "not a build option"),
            (new().options("stray"), "stray"),
            (new().options("-cl-std=CL9.9"), "clBuildProgram failed"),
            (new().header("../a.h", ""), "../a.h"),
            (new().include_dir(""), "include folder"),
        ];
        for (builder, cause) in cases {
            fails(builder.build(getter("1")), &[cause]);
        }
        Ok(())
    });
}

#[test]
fn pyopencls_header_of_complex_numbers_is_there_unless_the_user_has_one() {
    on_device(|device| {
        let (z, w, r) = (Complex32::new(-1.5, 0.75), Complex32::new(0.5, -2.0), 1.25f32);
        #[rustfmt::skip]
        let cases = [
            ("add(z, w)", z + w), ("addr(z, r)", z + r), ("radd(r, z)", z + r), ("sub(z, w)", z - w),
            ("mul(z, w)", z * w), ("mulr(z, r)", z * r), ("rmul(r, z)", z * r), ("fma(z, w, z)", z * w + z),
            ("divide(z, w)", z / w), ("divider(z, r)", z / r), ("rdivide(r, z)", r / z), ("neg(z)", -z),
            ("divide(cfloat_mulr(z, 1e30f), cfloat_mulr(w, 1e30f))", z / w), ("conj(z)", z.conj()),
            ("pow(z, w)", z.powc(w)), ("powr(z, r)", z.powf(r)), ("rpow(r, z)", z.expf(r)), ("cast(z)", z),
            ("sqrt(z)", z.sqrt()), ("sqrt(w)", w.sqrt()), ("exp(z)", z.exp()), ("log(z)", z.ln()),
            ("sin(z)", z.sin()), ("cos(z)", z.cos()), ("tan(z)", z.tan()), ("sinh(z)", z.sinh()),
            ("cosh(z)", z.cosh()), ("tanh(z)", z.tanh()), ("tanh(cfloat_addr(w, 200))", Complex32::ONE),
            ("new(cfloat_abs(z), cfloat_abs_squared(z))", Complex32::new(z.norm(), z.norm_sqr())),
            ("fromreal(cfloat_real(z) * cfloat_imag(w) + z.y)", Complex32::from(3.75)),
        ];
        let lines =
            cases.iter().enumerate().map(|(at, case)| format!("out[{at}] = cfloat_{};\n", case.0));
        let source = format!(
            "#include <pyopencl-complex.h>\n#include \"pyopencl-complex.h\"
            kernel void all(global cfloat_t *out, global const cfloat_t *in, float r) {{
            const cfloat_t z = in[0], w = in[1];\n{}}}",
            String::from_iter(lines)
        );
        let (mut out, given) =
            (Array::<Complex32>::zeros(device, cases.len())?, Array::from_slice(device, &[z, w])?);
        launch!(Program::from_source(device, source)?.kernel("all")?, 1, (&mut out, &given, r))?;
        for ((text, want), found) in cases.iter().zip(out.to_vec()?) {
            assert!((found - want).norm() <= 1e-4 * want.norm(), "{text} is {found}, not {want}");
        }

        let with_header = |value: &str| format!("#include <pyopencl-complex.h>\n{}", getter(value));
        if device.supports::<f64>() {
            let source = with_header("cdouble_abs(cdouble_cast(cfloat_new(3, 4))) + 0.5");
            assert_eq!(
                get(&Program::builder(device)
                    .define("PYOPENCL_DEFINE_CDOUBLE", "")
                    .build(source)?)?,
                5
            );
        }
        let own = Program::builder(device).header("pyopencl-complex.h", "#define OWN 7");
        assert_eq!(get(&own.build(with_header("OWN"))?)?, 7);
        Ok(())
    });
}
