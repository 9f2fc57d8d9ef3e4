//! `clarray::mpi` under Open MPI's `mpirun`, with ranks on the CPU backend and on OpenCL.

mod bad_input;
mod devices;
mod examples;
mod halos;
mod launch;
mod moving;
mod slabs;
