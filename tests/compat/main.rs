//! Programs that between them call the whole public interface of a release.
//!
//! The files in a release's folder are never edited: a change that would need that breaks users'
//! programs too. What a later release adds gets a new folder. New lints are allowed from here.

#![allow(deprecated, reason = "what is deprecated must go on working")]
#![allow(clippy::mutable_key_type, reason = "a device hashes as its identity, which is fixed")]

mod v0_1;
mod v0_2;
