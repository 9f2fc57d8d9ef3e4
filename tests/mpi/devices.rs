//! Which device a rank gets, and ranks of a user's own communicator.

use std::time::Duration;

use clarray::mpi::rsmpi::topology::Color;
use clarray::mpi::rsmpi::traits::*;
use clarray::mpi::{Ranks, rsmpi};
use clarray::prelude::*;
use clarray_conformance::journal::not_run;

use crate::launch::{again, fails, is_rank, succeeds};

#[test]
fn the_ranks_of_a_node_take_its_devices_in_turn_unless_one_is_named() {
    if is_rank() {
        let ranks = Ranks::world().unwrap();
        let mut own =
            clarray::devices().into_iter().filter(|d| d.info().platform.contains("Portable"));
        return print!(
            "[{} has {}]",
            ranks.rank(),
            own.position(|d| d == *ranks.device()).unwrap()
        );
    }
    let Ok(first) = clarray::device("opencl:portable") else {
        return not_run("MPI ranks on two devices, since PoCL is not installed".into());
    };
    for (choice, wanted) in [("opencl:portable", [0, 1, 0]), (first.id(), [0; 3])] {
        let printed = succeeds(again(&[choice; 3]).env("POCL_DEVICES", "pthread pthread"));
        for (rank, device) in wanted.iter().enumerate() {
            assert!(printed.contains(&format!("[{rank} has {device}]")), "{choice}: {printed}");
        }
    }
}

#[test]
fn a_users_own_communicator_and_messages_are_left_alone() {
    if !is_rank() {
        return assert_eq!(
            succeeds(&mut again(&["opencl", "cpu", "cpu"])).matches("1 passed").count(),
            3
        );
    }
    let universe = rsmpi::initialize().unwrap();
    let world = universe.world();
    let even = world.split_by_color(Color::with_value(world.rank() % 2)).unwrap();
    let mut ranks = Ranks::new(&even).unwrap();
    ranks.set_device(&clarray::device("cpu").unwrap());
    if world.rank() == 2 {
        even.process_at_rank(0).send(&77u8);
    }
    let own = Array::from_slice(&clarray::default_device().unwrap(), &[world.rank() + 1]).unwrap();
    let sum = ranks.all_reduce(own, |a, b| a + b).unwrap();
    assert_eq!((sum.item().unwrap(), sum.device().id()), ([4, 2, 4][world.rank() as usize], "cpu"));
    if world.rank() == 0 {
        assert_eq!(even.any_process().receive::<u8>().0, 77);
    }
    drop(Ranks::world().unwrap());
    let while_running = (ranks.rank(), ranks.size(), ranks.share(6), format!("{ranks:?}"));
    drop((even, universe));
    fails(ranks.barrier(), &["MPI has ended"]);
    fails(ranks.receive_timeout::<u8>(0, Duration::ZERO), &["MPI has ended"]);
    assert_eq!((ranks.rank(), ranks.size(), ranks.share(6), format!("{ranks:?}")), while_running);
}

#[test]
fn another_thread_can_be_a_rank_only_if_the_thread_level_allows_it() {
    const LEVEL: &str = "CLARRAY_TEST_CHILD";
    if !is_rank() {
        for level in ["funneled", "multiple"] {
            assert!(succeeds(again(&["cpu"]).env(LEVEL, level)).contains("1 passed"));
        }
        return;
    }
    let on_another_thread = || {
        let both = || {
            let world = rsmpi::topology::SimpleCommunicator::world();
            [Ranks::world(), Ranks::new(&world)].map(|ranks| ranks?.barrier())
        };
        std::thread::spawn(both).join().unwrap()
    };
    if std::env::var(LEVEL).unwrap() == "multiple" {
        let _universe = rsmpi::initialize_with_threading(rsmpi::Threading::Multiple).unwrap();
        return on_another_thread().into_iter().for_each(Result::unwrap);
    }
    let ranks = Ranks::world().unwrap();
    for outcome in on_another_thread() {
        fails(outcome, &["thread level Funneled", "only the thread that started it"]);
    }
    ranks.barrier().unwrap();
}
