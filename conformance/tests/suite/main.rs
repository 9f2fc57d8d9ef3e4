//! The conformance suite. It runs on the device that `CLARRAY_DEVICE` names.

mod launches;
