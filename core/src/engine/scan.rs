//! Runs a scan, whose operands have been checked.

use super::compute::planned;
use super::job::Job;
use super::plan::Reader;
use super::{Graph, Kind, Node, eval};
use crate::error::Result;
use crate::few::Few;
use crate::lower::{Form, Func, Scan};

/// Scans the index space of the first root along `axes`. The caller has the sole use of `result`,
/// which is the scan's output or else the array behind its table.
pub fn run(scan: Scan, roots: &[&Graph], axes: &[usize], result: &Node) -> Result<()> {
    if result.layout.is_empty() {
        return Ok(());
    }
    let (device, shape) = (result.checked_device()?, roots[0].shape());
    let output = [(&**result.storage()?, &result.layout)];
    let outputs = &output[..scan.has_output().into()];
    let roots = planned(device, roots, shape, Reader::One(Form::Scan(scan)))?;
    let roots = &Few::<&Graph, 4>::from_iter(&roots)[..];
    let job = Job { device, shape, roots, outputs, form: Form::Scan(scan), axes };
    if job.run_if_it_fits()? {
        return Ok(());
    }
    let stored = roots.iter().map(|&root| match &root.kind {
        Kind::Apply(func, _) if !matches!(func, Func::Deferred(_)) && root.device.is_some() => {
            eval(root)
        }
        _ => Ok(root.clone()),
    });
    let stored = stored.collect::<Result<Few<Graph, 4>>>()?;
    Job { roots: &stored.iter().collect::<Vec<_>>(), ..job }.run_or_refuse()
}
