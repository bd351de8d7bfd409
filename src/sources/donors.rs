//! The traces that lend their ops and shapes to the replays of graphs.

use std::sync::Arc;

use tracesql_readers::structure::Donor;

use super::{Attached, Run};
use crate::error::{Error, Result};

const DONOR_LABEL: &str = "capture";

impl Run {
    /// Reads the donors one at a time. This is done while the statement is planned, when no scan
    /// holds memory that a donor would have to wait for.
    pub async fn find_donors(self: &Arc<Self>, attached: &Attached) -> Result<()> {
        if self.donors.get().is_some() {
            return Ok(());
        }
        let mut donors = Vec::new();
        for file in attached.traces() {
            if let (Some(trace_id), Some(DONOR_LABEL)) = (file.trace_id, file.label.as_deref()) {
                let trace = self.load(&file).await?;
                let donor = tokio::task::spawn_blocking(move || Donor::new(trace_id, &trace));
                donors
                    .push(donor.await.map_err(|panic| Error::in_file(file.input().path(), panic))?);
            }
        }
        self.donors.get_or_init(|| donors);
        Ok(())
    }
}
