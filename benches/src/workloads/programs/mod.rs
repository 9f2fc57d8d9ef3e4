//! The `programs` group: whole programs in `f64`, in the manner of NPBench.
//!
//! Each stands beside a plain version, which gives the right answer.

mod bodies;
mod cavity;
mod plain;
mod statistics;
mod stencils;
mod sweeps;

use crate::workload::{Group, Workload};

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Programs, name, define);
    vec![
        entry("cavity", |size| cavity::case(size.scaled(201, 21), size.scaled(100, 3))),
        entry("orbits_100", |size| bodies::case(100, size.scaled(900, 4))).known_as("orbits"),
        entry("orbits_4096", |size| bodies::case(size.scaled(4096, 64), size.scaled(20, 2)))
            .known_as("orbits"),
        entry("azimuthal", |size| statistics::azimuthal(size.scaled(40_000_000, 100_000))),
        entry("arc_distance", |size| statistics::arc_distance(size.scaled(10_000_000, 10_000))),
        entry("layer_norm", |size| statistics::layer_norm([size.scaled(32_768, 32), 768])),
        entry("power_method", |size| {
            statistics::power_method(size.scaled(4000, 60), size.scaled(20, 3))
        }),
        entry("jacobi_1d", |size| {
            stencils::jacobi(&[size.scaled(32_000, 500)], size.scaled(2000, 6))
        })
        .known_as("jacobi"),
        entry("jacobi_2d", |size| {
            stencils::jacobi(&[size.scaled(2000, 50); 2], size.scaled(40, 4))
        })
        .known_as("jacobi"),
        entry("heat_3d", |size| stencils::jacobi(&[size.scaled(160, 12); 3], size.scaled(40, 4)))
            .known_as("jacobi"),
        entry("fdtd_2d", |size| stencils::fdtd(size.scaled(1000, 40), size.scaled(100, 4))),
        entry("gray_scott", |size| {
            stencils::gray_scott(size.scaled(1024, 40), size.scaled(100, 4))
        }),
        entry("floyd_warshall", |size| sweeps::floyd_warshall(size.scaled(700, 30))),
        entry("thomas", |size| sweeps::thomas([size.scaled(200, 10), size.scaled(20_000, 100)])),
    ]
}
