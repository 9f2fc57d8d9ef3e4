//! One runner's way of doing one workload, ready to be called over and over.

use std::hint::black_box;

use anyhow::{Context, Result};
use clarray::prelude::*;

use crate::expected::{Author, Expected, Number};

/// A workload bound to its inputs.
pub trait Job {
    /// Does the work once. It may still be running on return.
    fn call(&mut self) -> Result<()>;

    /// Waits for every call so far.
    fn synchronize(&mut self) -> Result<()>;

    /// Checks the result of the last call.
    fn check(&self, expected: &Expected, author: Author) -> Result<()>;
}

/// What a call leaves behind.
pub trait Outcome: 'static {
    /// Asks for the result, which may be pending, so that no call is dropped or shared with the next.
    fn request(&self) -> Result<()> {
        Ok(())
    }

    /// Reads the result and checks it.
    fn check(&self, expected: &Expected, author: Author) -> Result<()>;
}

impl<T: Element + Number> Outcome for Array<T> {
    fn request(&self) -> Result<()> {
        Ok(self.eval().map(drop)?)
    }

    fn check(&self, expected: &Expected, author: Author) -> Result<()> {
        expected.check(author, self.shape(), &self.to_vec()?)
    }
}

/// Several results of one shape, which are checked as if they were stacked.
impl<T: Element + Number, const N: usize> Outcome for [Array<T>; N] {
    fn request(&self) -> Result<()> {
        self.iter().try_for_each(Outcome::request)
    }

    fn check(&self, expected: &Expected, author: Author) -> Result<()> {
        clarray::stack(0, self)?.check(expected, author)
    }
}

impl<T: Number, D: ndarray::Dimension + 'static> Outcome for ndarray::Array<T, D> {
    fn check(&self, expected: &Expected, author: Author) -> Result<()> {
        let values = self.as_slice().context("the result is not row-major")?;
        expected.check(author, self.shape(), values)
    }
}

impl<T: Number> Outcome for Vec<T> {
    fn check(&self, expected: &Expected, author: Author) -> Result<()> {
        expected.check(author, &[self.len()], self)
    }
}

impl<T: Number> Outcome for T {
    fn check(&self, expected: &Expected, author: Author) -> Result<()> {
        expected.check(author, &[], &[*self])
    }
}

impl<R: Outcome> Outcome for Option<R> {
    fn check(&self, expected: &Expected, author: Author) -> Result<()> {
        let last = self.as_ref().context("no call has returned a result")?;
        last.check(expected, author)
    }
}

struct Overwriting<R, F> {
    device: Option<Device>,
    output: R,
    call: F,
}

impl<R: Outcome, F: FnMut(&mut R) -> Result<()>> Job for Overwriting<R, F> {
    fn call(&mut self) -> Result<()> {
        (self.call)(black_box(&mut self.output))
    }

    fn synchronize(&mut self) -> Result<()> {
        if let Some(device) = &self.device {
            device.synchronize()?;
        }
        Ok(())
    }

    fn check(&self, expected: &Expected, author: Author) -> Result<()> {
        self.output.check(expected, author)
    }
}

/// A job that writes into `output`. With no `device`, a call is done when it returns.
pub fn overwriting<R: Outcome>(
    device: Option<&Device>,
    output: R,
    call: impl FnMut(&mut R) -> Result<()> + 'static,
) -> Box<dyn Job> {
    Box::new(Overwriting { device: device.cloned(), output, call })
}

/// A job that returns a new result from each call.
pub fn returning<R: Outcome>(
    device: Option<&Device>,
    call: impl Fn() -> Result<R> + 'static,
) -> Box<dyn Job> {
    overwriting(device, None, move |last| {
        // Freed first, as in a loop that discards its results, so that one is alive at a time.
        *last = None;
        last.insert(call()?).request()
    })
}
