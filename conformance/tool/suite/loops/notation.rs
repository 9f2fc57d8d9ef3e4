//! What Loopy's notation means.

use clarray::prelude::*;
use clarray_conformance::subject::device;

use super::parse;
use crate::suite::api::{counting, values, vector};

#[apply(check)]
fn operators_are_pythons_and_functions_are_those_of_text_kernels() {
    let kernel = parse(
        "[n] -> { [i]: n > i >= 0 }",
        "whole[i] = a[i] // 2 * 100 + a[i] % 3 + -a[i]**3 * 1000
         real[i] = a[i] / 4 + sqrt(i * i) + 2.0**-i + (1 if not a[i] < 0 and i != 2 or i == 0 else 0.5)
         cast[i] = (uchar) (a[i] + 256) + min(i, 1)",
    );
    let kernel = kernel.with_type::<f32>("real").unwrap();
    let outputs = kernel.bind("a", vector(&[-7, 5, 2])).run().unwrap();
    assert_eq!(values(outputs.get::<i32>("whole").unwrap()), [342_602, -124_798, -7898]);
    let real = values(outputs.get::<f32>("real").unwrap());
    assert!(
        real.iter().zip([0.25, 3.75, 3.25]).all(|(got, want)| (got - want).abs() < 1e-5),
        "{real:?}"
    );
    assert_eq!(values(outputs.get::<i64>("cast").unwrap()), [249, 6, 3]);
}

#[apply(check)]
fn reductions_nest_take_several_loops_and_may_be_empty() {
    let kernel = parse(
        "{ [i]: 0<=i<n } { [j,k]: 0<=j<i and 0<=k<m }",
        "sums[i] = sum((j, k), a[j,k] * 100) + a[i,0]
         products[i] = product([j], max(k, a[j,k]) - min(k, a[j,k]) + j)",
    );
    let outputs = kernel.bind("a", counting(&[3, 2]).cast::<i8>()).run().unwrap();
    assert_eq!(values(outputs.get::<i64>("sums").unwrap()), [0, 102, 604]);
    assert_eq!(values(outputs.get::<i64>("products").unwrap()), [1, 1, 2]);
}

#[apply(check)]
fn complex_numbers_and_masks_are_elements_too() {
    let kernel = parse(
        "{ [i,k]: 0<=i,k<n }",
        "out[i] = sum(k, z[k] * conj(z[i])) * w + real(z[i]) \n large[i] = abs(z[i]) > 2",
    );
    let z = vector(&[Complex32::new(1.0, 1.0), Complex32::new(0.0, 3.0)]);
    let outputs = kernel.bind("z", z).bind("w", Complex64::I).run().unwrap();
    let want = [Complex::new(-2.0, 5.0), Complex::new(3.0, 12.0)];
    assert_eq!(values(outputs.get::<Complex32>("out").unwrap()), want);
    assert_eq!(values(outputs.get::<bool>("large").unwrap()), [false, true]);
}

#[apply(check)]
fn instructions_run_in_order_and_neighbours_share_their_loops() {
    // With `i` outside, as the domain has it, `b` would not be ready.
    let kernel = parse(
        "{ [i,j]: 0<=i<2 and 0<=j<n }",
        "<int16> t = a[j] + 65536 {id=first}; b[j+1] = b[j] + t {dep=first}; out[i,j] = b[j+1] * (i + 1)",
    );
    let out = kernel.bind("a", vector(&[1, 2, 3])).run().unwrap().get::<i64>("out").unwrap();
    assert_eq!(values(out), [1, 3, 6, 2, 6, 12]);
}

#[apply(check)]
fn text_as_people_type_it_reads_like_clean_text() {
    let clean = parse("{[i]:0<=i<n}", "<>t=a[i]+1;out[i]=t*(t-2)").target(&device()).unwrap();
    let typed = [
        "\u{feff}\r\n\t<> t = a[i] +  # één more\r\n 1\r\n\r\n  out[ i ] = t * (t\r\n - 2) ;; \r\n",
        "<> t = a[i] \\\n + 1\u{a0}\rout[i] = t * (t - 2) # no end of line",
    ];
    for text in typed {
        let kernel = parse("\u{feff} { [ i ] :\r\n 0 <= i and i <= n - 1 }; ", text);
        assert_eq!(kernel.target(&device()).unwrap().source().unwrap(), clean.source().unwrap());
    }
}
