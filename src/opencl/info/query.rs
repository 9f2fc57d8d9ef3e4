//! A typed query, and how it is asked.

use std::fmt;
use std::marker::PhantomData;

use clarray_core::error::{driver, unsupported};
use clarray_opencl::driver::Outcome;
use clarray_opencl::driver::codes::CL_INVALID_VALUE;
use clarray_opencl::runtime::Description;

use crate::Result;

/// A query without its types.
#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    pub code: u32,
    /// The version of OpenCL that brought it.
    pub since: (u32, u32),
    pub show: fn(&[u8]) -> Option<String>,
}

/// What can be asked. No other crate can name this trait.
pub trait Subject {
    fn tables(&self) -> &'static [&'static [Row]];
    fn description(&self) -> Result<&Description>;
    fn ask(&self, device: &Description, code: u32) -> Outcome<Vec<u8>>;

    fn version(&self, device: &Description) -> (u32, u32) {
        device.version()
    }
}

/// A question to an object like `S`, whose answer is a `T`.
pub struct Query<S, T> {
    pub(super) row: Row,
    pub(super) decode: fn(&[u8]) -> Option<T>,
    pub(super) subject: PhantomData<fn(&S)>,
}

impl<S, T> Query<S, T> {
    /// The name of the OpenCL constant.
    pub fn name(&self) -> &'static str {
        self.row.name
    }
}

impl<S, T> Clone for Query<S, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S, T> Copy for Query<S, T> {}

impl<S, T> fmt::Debug for Query<S, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Says that a type takes the queries that are meant for `S`.
#[diagnostic::on_unimplemented(message = "this query is for a `{S}`, not a `{Self}`")]
pub trait Answers<S>: Subject {}

/// An object that the driver can be asked about, with the queries in [`info`](super).
pub trait Inspect: Subject {
    /// Asks one query. One from a later version of OpenCL than the device's is an error.
    #[doc(alias = "get_info", alias = "get_build_info", alias = "get_work_group_info")]
    fn query<S, T>(&self, query: Query<S, T>) -> Result<T>
    where
        Self: Answers<S>,
    {
        answer(self, &query.row, query.decode)
    }

    /// Asks every query that the device's version has. One that fails does so alone, so the only
    /// error here is that of the CPU backend.
    fn report(&self) -> Result<Report> {
        let version = self.version(self.description()?);
        let rows = self.tables().iter().copied().flatten().filter(|row| row.since <= version);
        let ask = |row: &Row| Answer { name: row.name, value: answer(self, row, row.show) };
        Ok(Report { answers: rows.map(ask).collect() })
    }
}

fn answer<T>(
    subject: &(impl Subject + ?Sized),
    &Row { name, code, since, .. }: &Row,
    decode: fn(&[u8]) -> Option<T>,
) -> Result<T> {
    let device = subject.description()?;
    if since > (1, 2) && since > subject.version(device) {
        let feature = format!("{name}, which came with OpenCL {}.{}", since.0, since.1);
        return Err(unsupported(device.info.to_string(), feature));
    }
    let bytes = subject.ask(device, code).map_err(|failure| failure.on(&device.info))?;
    decode(&bytes).ok_or_else(|| {
        driver(device.info.to_string(), name, CL_INVALID_VALUE, "an answer of the wrong form")
    })
}

/// All the answers of an object. It prints one to a line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The answers, with related ones together.
    pub answers: Vec<Answer>,
}

/// One line of a [`Report`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The name of the query.
    pub name: &'static str,
    /// The answer as text, or why there is none.
    pub value: Result<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.answers.iter().map(|answer| answer.name.len()).max().unwrap_or(0);
        self.answers.iter().try_for_each(|Answer { name, value }| {
            let value = value.clone().unwrap_or_else(|error| format!("<{error}>"));
            writeln!(f, "{}", format!("{name:width$}  {}", value.replace('\n', "\\n")).trim_end())
        })
    }
}
