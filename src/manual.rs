//! Makes a doctest of each Rust block in the README and the manual.

macro_rules! pages {
    ($($(#[$condition:meta])? $name:ident: $path:literal,)*) => {$(
        $(#[$condition])?
        #[doc = include_str!(concat!("../", $path, ".md"))]
        struct $name;
    )*};
}

pages! {
    Readme: "README",
    Algorithms: "docs/algorithms",
    Arrays: "docs/arrays",
    Devices: "docs/devices",
    #[cfg(feature = "mpi")]
    Distributed: "docs/distributed",
    Expressions: "docs/expressions",
    Fourier: "docs/fourier",
    FromNumpy: "docs/from-numpy",
    FromPyOpenCl: "docs/from-pyopencl",
    Fusion: "docs/fusion",
    Images: "docs/images",
    Kernels: "docs/kernels",
    Linalg: "docs/linalg",
    Loops: "docs/loops",
    #[cfg(feature = "opencl")]
    OpenCl: "docs/opencl",
    Setup: "docs/setup",
    Sparse: "docs/sparse",
}
