//! The table of test runs, and of the drivers that it names.

use crate::cargo::{self, Kind, Program};

/// A driver that needs no GPU, and so can be asked of every machine.
pub struct Driver {
    /// The Debian package that holds it.
    pub package: &'static str,
    /// Part of its library's file name, in lower case.
    pub library: &'static str,
    /// Where its library lies if the package does not register it with the loader.
    pub unregistered: Option<&'static str>,
}

pub const POCL: Driver = Driver { package: "pocl-opencl-icd", library: "pocl", unregistered: None };
const RUSTICL: Driver =
    Driver { package: "mesa-opencl-icd", library: "rusticl", unregistered: None };
const OCLGRIND: Driver = Driver {
    package: "oclgrind",
    library: "oclgrind",
    unregistered: Some("/usr/lib/oclgrind/liboclgrind-rt-icd.so"),
};

/// Which tests a run takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tests {
    /// Unit, integration and doc tests, except the last two kinds here.
    All,
    /// The conformance suite and the `clarray` package's integration tests.
    OnDevice,
    /// The conformance suite, and the tests that the crates behind `clarray` have of their own.
    Quick,
    /// The conformance suite alone.
    Suite,
    /// The tests on the faulty driver.
    Faults,
    /// The tests under `mpirun`.
    Mpi,
}

impl Tests {
    pub fn include(self, program: &Program) -> bool {
        match (self, program.kind) {
            (_, Kind::IntegrationTests) if program.name == "faults" => self == Tests::Faults,
            (_, Kind::IntegrationTests) if program.name == "mpi" => self == Tests::Mpi,
            (_, Kind::IntegrationTests) if ["compat", "types"].contains(&&*program.name) => {
                self == Tests::All
            }
            (Tests::Faults | Tests::Mpi, _) => false,
            (Tests::All, Kind::UnitTests | Kind::IntegrationTests) => true,
            (Tests::Quick, Kind::UnitTests | Kind::IntegrationTests) if program.is_internal() => {
                true
            }
            (Tests::OnDevice, Kind::IntegrationTests) if program.package == cargo::root() => true,
            _ => program.is_suite(),
        }
    }
}

/// A set of tests, and the conditions that they run under.
#[derive(Clone, Copy)]
pub struct Run {
    pub name: &'static str,
    pub driver: Option<&'static Driver>,
    pub tests: Tests,
    pub variables: &'static [(&'static str, &'static str)],
    /// Parts of the names of the suite's checks to run, unless it is all of them.
    pub filters: &'static [&'static str],
    /// Parts of the names of the suite's checks to leave out.
    pub skips: &'static [&'static str],
    /// The number of processes that share the suite, so that no core ends with a long one alone.
    pub shards: usize,
    /// Whether the driver reports faults on standard error, and lets the process succeed.
    pub reports_faults: bool,
}

impl Run {
    /// Whether `--install` insists on it.
    pub fn is_required(&self) -> bool {
        self.driver.is_some() || self.tests == Tests::Mpi
    }
}

/// The run under `mpirun`, whose tests choose each rank's device.
pub const MPI: Run = Run { name: "MPI", tests: Tests::Mpi, ..OPENCL };

/// The run on the CPU backend.
pub const CPU: Run = Run { name: "CPU backend", tests: Tests::All, ..OPENCL };

/// The checks whose work the CPU backend divides in other ways from some half a million elements on.
pub const LARGE: Run = Run {
    name: "CPU backend, large",
    tests: Tests::Suite,
    variables: &[("CLARRAY_TEST_ELEMENTS", "2100000"), BRIEF],
    filters: &["closures::", "histograms::", "reductions::", "scans::", "sorting::", "sparse::"],
    ..OPENCL
};

/// The run on any driver that [`KNOWN`] does not name.
pub const OPENCL: Run = Run {
    name: "OpenCL",
    driver: None,
    tests: Tests::OnDevice,
    variables: &[],
    filters: &[],
    skips: &[],
    shards: 1,
    reports_faults: false,
};

/// A fifth of the generated cases.
pub const BRIEF: (&str, &str) = ("CLARRAY_TEST_EFFORT", "0.2");
/// A GPU's schedules, scaled down.
pub const MINIATURE: (&str, &str) = ("CLARRAY_TEST_TUNING", "miniature");

/// The tests whose kernels depend on the size of a work-group.
const IN_GROUPS: Run = Run {
    driver: Some(&POCL),
    tests: Tests::Suite,
    filters: &[
        "fourier::lengths::each_schedule::in_f32",
        "fusion::reductions",
        "histograms::",
        "images::filters::each_schedule_of_one",
        "launches::",
        "linalg::factors::lu_solves_and_inverts::in_f32",
        "linalg::products::each_schedule_has_the_models_bits::in_f32",
        "loops::",
        "same_bits::reductions",
        "schedules::",
        "sorting::orders",
    ],
    ..OPENCL
};

const RACES: (&str, &str) = ("OCLGRIND_DATA_RACES", "1");
const ONE_THREAD: (&str, &str) = ("RUST_TEST_THREADS", "1");
const SIMULATED: Run = Run { driver: Some(&OCLGRIND), shards: 4, reports_faults: true, ..OPENCL };

/// Checks that launch many kernels on a few elements each, and are not about work-groups. Oclgrind
/// simulates idle work-items too, so in groups of 256 they would take up to 20 times as long.
const ANY_GROUP_SIZE: &[&str] = &["api::", "memory::", "sparse::", "text::", "threads::"];

/// The runs on the drivers that `--install` installs.
pub const KNOWN: &[Run] = &[
    Run { name: "PoCL", driver: Some(&POCL), ..OPENCL },
    Run {
        name: "PoCL, miniature",
        driver: Some(&POCL),
        tests: Tests::Suite,
        variables: &[MINIATURE],
        // These are about scalar code and the engine, which no tuning changes.
        skips: &[
            "accuracy::",
            "elementwise::every_operation",
            "api::creation::linspace",
            "api::large_graphs",
            "api::lost_writes",
            "api::pitfalls",
            "api::printing",
            "closures::bad_input",
            "closures::generated",
            "closures::mapping",
            "distributions::",
            "exit::",
            "fourier::bad_input",
            "fourier::conventions",
            "fourier::cosines",
            "fourier::lengths::long_lines",
            "generators::",
            "huge::",
            "images::",
            "linalg::bad_input",
            "linalg::collections",
            "linalg::contractions",
            "loops::",
            "memory::",
            "same_bits::programs::functions",
            "scans::rules",
            "sparse::",
            "special::",
            "text::",
            // Of the types in linear algebra and transforms, the others reach each schedule.
            "::in_complex_f32",
            "::in_f64",
        ],
        ..OPENCL
    },
    Run {
        name: "PoCL, groups of 1",
        variables: &[("POCL_MAX_WORK_GROUP_SIZE", "1"), MINIATURE, BRIEF],
        ..IN_GROUPS
    },
    Run {
        name: "PoCL, groups of 12",
        variables: &[("POCL_MAX_WORK_GROUP_SIZE", "12"), BRIEF],
        ..IN_GROUPS
    },
    Run {
        name: "PoCL, two devices",
        driver: Some(&POCL),
        tests: Tests::Suite,
        variables: &[("POCL_DEVICES", "pthread pthread"), ("CLARRAY_DEVICE", "opencl:1"), BRIEF],
        filters: &[
            "api::transfers",
            "api::bad_input",
            "devices::",
            "exit::",
            "launches::",
            "threads::",
        ],
        ..OPENCL
    },
    Run { name: "PoCL, faulty", driver: Some(&POCL), tests: Tests::Faults, ..OPENCL },
    Run {
        name: "rusticl",
        driver: Some(&RUSTICL),
        variables: &[("RUSTICL_ENABLE", "llvmpipe")],
        ..OPENCL
    },
    Run { name: "Oclgrind", variables: &[RACES, ONE_THREAD], skips: ANY_GROUP_SIZE, ..SIMULATED },
    Run {
        name: "Oclgrind, groups of 8",
        tests: Tests::Suite,
        variables: &[RACES, ONE_THREAD, ("OCLGRIND_MAX_WGSIZE", "8")],
        filters: ANY_GROUP_SIZE,
        ..SIMULATED
    },
];
