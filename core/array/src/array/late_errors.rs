//! Taking a late error off an array whose elements are intact.

use clarray_core::device::Status;
use clarray_core::engine::assign::Target;
use clarray_core::error::{Error, Result};

use crate::element::Element;
use crate::types::Array;

impl<T: Element> Array<T> {
    /// Waits for the array, and takes away the error that a read would give, so that the elements
    /// can be read. Other arrays keep theirs, clones too.
    ///
    /// | Error | The elements |
    /// | --- | --- |
    /// | [`IndexOutOfBounds`](Error::IndexOutOfBounds) | Each bad index has written nothing, or read zero. All other work was done. |
    /// | [`LostWrite`](Error::LostWrite), or what kept an operator such as `+=` from running | They are as they were before that write. |
    /// | Any other | They are lost. The error stays, and is returned as `Err`. |
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let mut x = Array::from_slice(&device, &[1, 2, 3])?;
    /// x.put(Array::from_slice(&device, &[0, 7])?, 9)?;
    /// assert!(x.to_vec().is_err());
    ///
    /// let error = x.take_error()?.unwrap();
    /// assert_eq!(error.to_string(), "index 7 is out of bounds for length 3");
    /// assert_eq!(x.to_vec()?, [9, 2, 3]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "clear_error")]
    pub fn take_error(&mut self) -> Result<Option<Error>> {
        if self.graph.check().is_ok() {
            self.graph.storage()?;
        }
        // The timeline records a wait that fails, and the status then has it if it concerns us.
        let _ = self.device().synchronize();
        let missed_write = self.graph.check().err();
        let Some(storage) = self.graph.memory() else { return self.graph.check().map(|()| None) };
        let bad_index = storage.status().bad_index()?;
        if missed_write.is_some() {
            self.graph = self.graph.on_its_own().expect("it has memory");
        }
        if bad_index.is_some() {
            Target::unwatched(&mut self.graph, Vec::new()).claim()?;
            let storage = self.graph.storage()?;
            // The claim may have made a copy, and that may have failed.
            storage.status().bad_index()?;
            storage.set_status(&Status::Good);
        }
        Ok(bad_index.or(missed_write))
    }
}
