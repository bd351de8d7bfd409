//! SQL over performance traces, on DataFusion.
//!
//! Open a [`Session`], attach traces, and run SQL. The tables, views, functions and reports are
//! those of the `tracesql` program, which is itself a user of this library.
//!
//! ```
//! use tracesql::datafusion::arrow::{array::AsArray, datatypes::Int64Type};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), tracesql::Error> {
//! let session = tracesql::Session::new()?;
//! session.attach("fixtures/gpu-training")?;
//! let batches = session.sql("SELECT count(*) FROM events WHERE kind = 'collective'").await?;
//! assert_eq!(batches[0].column(0).as_primitive::<Int64Type>().value(0), 18);
//! # Ok(())
//! # }
//! ```

// A module imports only from those above it, which tests/structure.rs checks.
mod error;

mod notice;

mod script;

mod sources;

mod tables;

mod plan;

mod relations;

mod engine;

mod cluster;

mod output;

mod plot;

mod session;

mod help;

mod cli;

#[doc(hidden)]
pub use cli::{embedding, run, run_with};
/// The version of DataFusion, and so of Arrow, that results come in.
pub use datafusion;
pub use engine::Parameters;
pub use error::{Error, ErrorKind};
pub use notice::{Notice, Severity};
pub use output::{Output, OutputFormat};
pub use plot::PlotKind;
pub use session::{Interpreter, Plot, Preload, Query, Rows, Script, Session, SessionBuilder, Sink};
#[doc(hidden)]
pub use session::{Preview, Recording, wait_for};
pub use sources::Progress;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct ManualExample;
