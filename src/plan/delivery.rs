//! Where the rows of a plan go, which decides until when it can be run again.

use std::sync::Arc;

use datafusion::execution::SessionState;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Delivery {
    /// All rows are held in memory before any is used.
    #[default]
    Collected,
    /// To a file or a plot, where nobody waits for the first row.
    Whole,
    /// Each row may leave the process as it comes.
    Streamed,
    /// Into another plan, which is run again as a whole.
    Inner,
}

impl Delivery {
    pub fn of(state: &SessionState) -> Self {
        state.config().get_extension().map(|delivery| *delivery).unwrap_or_default()
    }

    pub fn set_in(self, mut state: SessionState) -> SessionState {
        state.config_mut().set_extension(Arc::new(self));
        state
    }
}
