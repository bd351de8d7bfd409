//! Stands in for the cluster in a build without that feature.

use std::path::Path;

use tokio::runtime::Runtime;

use crate::error::{Error, Result};
use crate::session::{Engine, Settings};

fn left_out() -> Error {
    Error::usage("this build of tracesql cannot run on a cluster").advise(
        "install it with `cargo install --locked --features cluster --path .` in a checkout",
    )
}

pub(crate) async fn connect(_: &Engine, _: &[String]) -> Result<()> {
    Err(left_out())
}

pub(crate) fn serve(
    _: &str,
    _: &Path,
    _: &Settings,
    _: &Runtime,
    _: impl FnOnce(&str),
) -> Result<()> {
    Err(left_out())
}
