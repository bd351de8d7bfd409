//! JSON, read by two paths: [`scan`] is fast and takes only valid text, and [`repair`] turns
//! damaged text into valid text for `scan`. So both paths give the same rows by construction.
//!
//! No crate fits: those that use SIMD need a whole document in memory, and none reads past damage.

pub mod checked;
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

/// Whether `text` is one JSON value that may stand inside `depth` arrays and objects.
pub fn is_valid_at_depth(text: &[u8], depth: u32) -> bool {
    let text = text.trim_ascii();
    str::from_utf8(text).is_ok()
        && scan::value(simd::Portable, text, 0, depth, &mut false) == Some(text.len())
}
