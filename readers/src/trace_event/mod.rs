//! Trace Event JSON: the format of Chrome, PyTorch, Clang and others.
//!
//! `document` walks the text in order and owns the grammar. `window` feeds it, and on a large file
//! has other threads read ahead, each through `run` into a `collector` of its own.

mod collector;
mod document;
mod fields;
mod header;
mod pairs;
mod read_ahead;
mod run;
mod window;

#[cfg(test)]
mod properties;

use crate::assemble::{Source, assemble};
use crate::input::{Head, Text};
use crate::problem::{Code, ReadError, Result};
use crate::structure::Feature;
use crate::{DecodeOptions, Format, Input, Trace};
use document::Document;

pub(crate) static FORMAT: Format = Format { name: "trace-event", recognize, read };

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
    match Document::new(Text::open(input, &options)?, &options).probe() {
        Err(error) if error.code() == Code::BadGzip => Ok(true),
        Err(error) if error.code() == Code::TooLarge => Ok(opens_like_a_trace(text)),
        other => other,
    }
}

fn opens_like_a_trace(head: &[u8]) -> bool {
    [&b"\"traceEvents\""[..], b"\"ph\""].iter().any(|key| memchr::memmem::find(head, key).is_some())
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let (mut collector, header) = Document::new(Text::open(input, options)?, options).read()?;
    let warnings = collector.draft.problems.warnings();
    if !collector.saw_time && !warnings.is_empty() {
        return Err(ReadError { warnings, ..Code::NoEvents.into() });
    }
    let features = &mut collector.draft.info.features;
    *features = features.with(Feature::Shapes, collector.saw_shapes);
    pairs::close(&mut collector.draft, &collector.ends);
    let mut trace =
        assemble(collector.draft, &Source::TraceEvent { header_keys: header.keys() }, options)?;
    header.describe(&mut trace);
    Ok(trace)
}
