//! Trace Event JSON: the format of Chrome, PyTorch, Clang and others.
//!
//! `document` walks the text in order and owns the grammar. `window` feeds it, and on a large file
//! has other threads read ahead, each as a `record_span` into a `stretch` of its own. A record is read
//! by its `layouts` entry, else by the general scan of `fields`, and the `collector` gives it a meaning.

mod collector;
mod document;
mod fields;
mod header;
mod layouts;
mod read_ahead;
mod record_span;
mod stretch;
mod verdicts;
mod window;

#[cfg(test)]
mod tests;

use std::path::Path;

use super::pairs;
use crate::assemble::{Producer, assemble, misses_args};
use crate::format::TraceFormat;
use crate::input::{Head, Input, Text};
use crate::model::{Feature, Trace};
use crate::options::DecodeOptions;
use crate::problem::{Code, ReadError, Result};
use crate::xla::{Programs, assemble_with_runs};
use document::Document;

pub(crate) static FORMAT: TraceFormat = TraceFormat {
    ignores_folder: is_cmake_probe,
    ..TraceFormat::new(
        "trace-event",
        "Trace Event JSON, as PyTorch, Clang's -ftime-trace, IBM's AIU runtime and Chrome write it",
        recognize,
        read,
    )
};

/// CMake tries the compiler out in such a folder, with the project's flags, `-ftime-trace` too.
fn is_cmake_probe(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
    (name.starts_with(b"CompilerId") || name == b"CMakeScratch" || name == b"CMakeTmp")
        && folder.components().any(|part| part.as_os_str() == "CMakeFiles")
}

/// Whether a file opens as PyTorch's profiler writes it: a guess that needs no decode.
pub fn looks_like_torch(input: &Input) -> bool {
    let has_key = |head: Head| memchr::memmem::find(&head.bytes, b"\"schemaVersion\"").is_some();
    Head::read(input).is_ok_and(has_key)
}

fn recognize(input: &Input, head: &Head) -> Result<bool> {
    let text = head.text();
    let may_be_json = match text.first() {
        Some(first) => matches!(first, b'{' | b'['),
        None => !head.is_whole(),
    };
    if head.damaged {
        // Too little may be left to tell, and a lost rank must not be passed over in silence.
        let named_json = input.path().to_string_lossy().contains(".json");
        return Ok(may_be_json && (named_json || !text.is_empty()));
    }
    if !may_be_json {
        return Ok(false);
    }
    if text.starts_with(b"{\"traceEvents\":[") {
        return Ok(true);
    }
    let options = DecodeOptions { block_bytes: 16 << 10, ..DecodeOptions::default() };
    match Document::new(Text::open(input, &options.limits)?, &options).probe() {
        Err(error) if error.code() == Code::BadGzip => Ok(true),
        Err(error) if error.code() == Code::TooLarge => Ok(opens_like_a_trace(text)),
        other => other,
    }
}

fn opens_like_a_trace(head: &[u8]) -> bool {
    [&b"\"traceEvents\""[..], b"\"ph\""].iter().any(|key| memchr::memmem::find(head, key).is_some())
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let (mut collector, header) =
        Document::new(Text::open(input, &options.limits)?, options).read()?;
    if misses_args(&collector.draft) {
        drop(collector);
        return read(input, &DecodeOptions { needs_args: true, ..options.clone() });
    }
    let warnings = collector.draft.problems.warnings();
    if !collector.saw_time && !warnings.is_empty() {
        return Err(ReadError { warnings, ..Code::NoEvents.into() });
    }
    if collector.saw_shapes {
        collector.draft.info.features |= Feature::Shapes;
    }
    pairs::close(&mut collector.draft, &collector.ends);
    let (draft, kinds, header_keys) = (collector.draft, collector.stated_kinds, header.keys());
    let mut trace = if kinds.is_empty() {
        // JAX writes this JSON too, but without the HLO.
        let producer = Producer::Unknown { header_keys };
        assemble_with_runs(draft, &producer, &Programs::default(), options)?
    } else {
        assemble(draft, &Producer::Exported { header_keys, kinds }, options)?
    };
    header.describe(&mut trace);
    Ok(trace)
}
