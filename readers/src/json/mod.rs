//! JSON, read twice over: [`scan`] is fast and takes only valid text, and [`repair`] turns what
//! it refuses into valid text for it. So both paths give the same rows by construction.

pub mod number;
pub mod repair;
pub mod scan;
pub mod simd;
mod value;
mod write;

pub use value::{Json, overlay};
pub use write::ObjectWriter;

/// A record nested deeper than this does not parse.
pub const MAX_DEPTH: u32 = 128;
