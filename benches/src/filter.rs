//! Choosing workloads by parts of their names.

use anyhow::{Result, ensure};

use crate::workload::{Group, Workload};
use crate::workloads;

/// The workloads whose name or group contains one of the comma-separated parts of `filter`, or all
/// of them if there is no filter. The baseline is always among them.
///
/// A part that matches nothing is an error, so that a misspelling does not shorten a run unnoticed.
pub fn select(filter: Option<&str>) -> Result<Vec<Workload>> {
    let mut all = workloads::all();
    let Some(filter) = filter else {
        return Ok(all);
    };
    let parts: Vec<_> = filter.split(',').map(str::trim).collect();
    for part in &parts {
        ensure!(
            all.iter().any(|workload| matches(workload, part)),
            "no workload or group matches {part:?}; there are:{}",
            catalogue(&all)
        );
    }
    all.retain(|workload| {
        workload.group == Group::Baseline || parts.iter().any(|part| matches(workload, part))
    });
    Ok(all)
}

fn matches(workload: &Workload, part: &str) -> bool {
    !part.is_empty() && (workload.name.contains(part) || workload.group.name().contains(part))
}

fn catalogue(all: &[Workload]) -> String {
    let line = |members: &[Workload]| {
        let names: Vec<_> = members.iter().map(|workload| workload.name).collect();
        format!("\n  {}: {}", members[0].group.name(), names.join(", "))
    };
    all.chunk_by(|a, b| a.group == b.group).map(line).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn names(filter: Option<&str>) -> Vec<&'static str> {
        select(filter).unwrap().iter().map(|workload| workload.name).collect()
    }

    #[test]
    fn parts_match_names_and_groups_and_the_baseline_stays() {
        assert_eq!(names(Some("transfer, sten")), ["copy", "stencil", "upload", "download"]);
    }

    #[test]
    fn one_misspelt_part_is_an_error_that_lists_the_choices() {
        let message = select(Some("axpy,stensil")).err().unwrap().to_string();
        assert!(message.contains("\"stensil\""), "{message}");
        assert!(message.contains("latency: tiny_add, tiny_sum_get"), "{message}");
    }

    #[test]
    fn an_empty_part_does_not_select_everything() {
        assert!(select(Some("axpy,")).is_err());
    }

    #[test]
    fn names_are_unique() {
        let all = names(None);
        assert_eq!(all.iter().collect::<HashSet<_>>().len(), all.len());
    }
}
