//! The list of checks, which each joins by an attribute, and how one is run in this process.

use std::cell::RefCell;
use std::fmt::Display;
use std::panic::{catch_unwind, set_hook, take_hook};
use std::sync::Once;

use anyhow::{Result, bail};
use clarray_conformance::cases::message_of;

pub struct Check {
    pub path: &'static str,
    /// Whether it needs a process of its own, as one that measures or ends the process does.
    pub is_alone: bool,
    pub body: fn() -> Result<(), String>,
}

inventory::collect!(Check);

/// What a check can return.
pub trait Outcome {
    fn judge(self) -> Result<(), String>;
}

impl Outcome for () {
    fn judge(self) -> Result<(), String> {
        Ok(())
    }
}

impl<E: Display> Outcome for Result<(), E> {
    fn judge(self) -> Result<(), String> {
        self.map_err(|error| error.to_string())
    }
}

macro_rules! register {
    ($is_alone:literal $(#[$meta:meta])* fn $name:ident $($rest:tt)*) => {
        $(#[$meta])* fn $name $($rest)*

        inventory::submit!($crate::registry::Check {
            path: concat!(module_path!(), "::", stringify!($name)),
            is_alone: $is_alone,
            body: || $crate::registry::Outcome::judge($name()),
        });
    };
}

/// `#[apply(check)]` is to the suite what `#[test]` is to other tests.
macro_rules! check {
    ($($function:tt)*) => { register!(false $($function)*); };
}

/// As `check`, in a process of its own, which must then end well.
macro_rules! check_alone {
    ($($function:tt)*) => { register!(true $($function)*); };
}

/// Every check, in the order of their names.
pub fn all() -> Vec<&'static Check> {
    let mut checks = Vec::from_iter(inventory::iter::<Check>);
    checks.sort_by_key(|check| check.path);
    checks
}

/// The checks that have one of `filters` in their name, or all if there is no filter.
pub fn matching(filters: &[String]) -> Vec<&'static Check> {
    let mut checks = all();
    checks.retain(|check| filters.is_empty() || filters.iter().any(|f| check.name().contains(f)));
    checks
}

/// Fails unless each filter is in the name of some check.
pub fn ensure_match<'a>(mut filters: impl Iterator<Item = &'a String>) -> Result<()> {
    let checks = all();
    let Some(filter) = filters.find(|f| !checks.iter().any(|check| check.name().contains(*f)))
    else {
        return Ok(());
    };
    let mut features = Vec::from_iter(checks.iter().map(|check| check.feature()));
    features.dedup();
    bail!("no check has {filter:?} in its name; the features are {}", features.join(", "));
}

thread_local! {
    /// While a check runs, the place of its last panic. Most panics are caught, and none is shown.
    static PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

impl Check {
    pub fn name(&self) -> &'static str {
        self.path.split_once("::suite::").map_or(self.path, |(_, name)| name)
    }

    pub fn feature(&self) -> &'static str {
        self.name().split("::").next().unwrap_or_default()
    }

    pub fn run(&self) -> Result<(), String> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let usual = take_hook();
            set_hook(Box::new(move |panic| match PLACE.take().and(panic.location()) {
                Some(place) => PLACE.set(Some(place.to_string())),
                None => usual(panic),
            }));
        });
        PLACE.set(Some(String::new()));
        let (outcome, place) = (catch_unwind(self.body), PLACE.take().unwrap_or_default());
        outcome.unwrap_or_else(|panic| Err(format!("{}\nat {place}", message_of(&*panic))))
    }
}
