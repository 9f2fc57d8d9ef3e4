//! The hashes of linear algebra, transforms, filters and special functions on the CPU backend. Other checks compare each
//! device with that backend, and these compare it from processor to processor.

use clarray::prelude::*;
use clarray::sparse::{self, Csr};
use clarray::{Result, linalg, ndimage};
use clarray_conformance::subject::reference;

use super::programs::hash;

macro_rules! hashes {
    ($($name:ident $hashes:expr, |$a:ident| $arrays:expr;)*) => {$(
        #[apply(check)]
        fn $name() -> Result<()> {
            let noise = || Philox::new(7);
            let single = { let $a = noise().uniform::<f32>(&reference(), [150, 150]).eval()?; hash($arrays)? };
            let double = { let $a = noise().uniform::<f64>(&reference(), [150, 150]).eval()?; hash($arrays)? };
            assert!([single, double] == $hashes, "the hashes are {:#x?}", [single, double]);
            Ok(())
        }
    )*};
}

hashes! {
    products_and_factorisations [0x3118_d769_161a_f44c, 0xf78a_cca7_ff19_8447], |a| {
        let (gram, corner) = (a.matmul(a.t())?, a.slice(s![..40, ..20])?);
        let (spd, complex) = (&gram + (&a + 1).triu(0).tril(0), a.with_im(a.t()));
        vec![
            linalg::solve(&a, &gram)?, linalg::cholesky(spd)?, linalg::qr(&a)?.0, linalg::svd(&corner)?.0,
            linalg::eigh(corner.t().matmul(&corner)?)?.1, complex.matmul(&complex)?.im().eval()?, gram,
        ]
    };
    large_spectra [0x31b1_542d_a685_0739, 0x36d8_7dc4_b21a_054f], |a| {
        let ((values, vectors), (u, s, vt)) = (linalg::eigh(a.with_im(a.t()))?, linalg::svd(&a)?);
        vec![values, vectors.im().eval()?, u, s, vt]
    };
    transforms [0xd1cf_123c_9f6a_252e, 0xdd61_9f16_a224_991b], |a| {
        let (line, prime) = (a.flatten()?, a.slice(s![.., ..149])?);
        let spectra = [a.fft([0, 1])?, line.ifft(0)?, prime.fft(1)?, line.slice(s![..4096])?.rfft(0)?, a.at(s![.., ..147]).rfft(1)?];
        let parts = spectra.iter().map(|z| z.re().eval());
        parts.chain([a.dct(0, 2), a.dst(1, 4)]).collect::<Result<_>>()?
    };
    filters_and_sparse_products [0xf022_1578_b04a_9cc7, 0x7978_f37e_a61c_bc78], |a| {
        let matrix = Csr::from_dense(a.greater(0.7).select(&a, 0))?;
        let shifted = |x: &Array<_>| (matrix.matmul(x)? + x * 60).eval();
        vec![
            ndimage::gaussian_filter_with(&a, 1.7, [0, 1], 4.0, Pad::Symmetric)?,
            ndimage::correlate(&a, a.at(s![..5, ..4]), Pad::Wrap)?,
            ndimage::rotate(&a, 31.0, 3, Pad::Edge)?,
            sparse::bicgstab(shifted, a.at(s![0]))?.x,
        ]
    };
    special_functions_and_distributions [0x6ed1_9612_5085_4581, 0x4c78_11f8_766b_4f13], |a| {
        let (x, device, mut rng) = (a.at(s![..20]) * 40, a.device(), Philox::new(8));
        let [_, hankel] = x.with_im(a.at(s![20..40]) - 0.5).hankel_01();
        let counts = rng.poisson(device, [20, 150], &x) + rng.binomial(device, [20, 150], 100, 0.3);
        let all = [x.bessel_j(3), x.bessel_y(1), hankel.im(), a.erf_inv(), rng.beta(device, [20, 150], &x, 0.5), counts.cast()];
        all.iter().map(Expr::eval).collect::<Result<_>>()?
    };
}
