//! The `.xplane.pb` of JAX and TensorFlow: planes of lines of events, and the HLO of each program.
//!
//! This reader only gives records and their `args`. Kinds, devices and the runs of instructions
//! follow from those, by the same steps as for the JSON that is written beside an xplane.

mod dictionary;
mod events;
mod proto;

#[cfg(test)]
pub(crate) mod made;
#[cfg(test)]
mod tests;

use prost::Message;
use prost::bytes::Bytes;
use rayon::prelude::*;

use crate::assemble::Producer;
use crate::format::{Copies, TraceFormat};
use crate::input::{Head, Input};
use crate::json::ObjectWriter;
use crate::model::{Draft, Family, RawId, Trace, Track};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Result};
use crate::protobuf::{Fields, Malformed, Parsed, Value, text};
use crate::xla::{Programs, assemble_with_runs};
use dictionary::{Dictionary, StatValue};
use events::{Line, Stretch};
use proto::PlaneProto;

pub(crate) static FORMAT: TraceFormat = TraceFormat {
    // Its first plane could pass for a packet of Perfetto's.
    is_tried_first: true,
    // JAX writes each profile twice, and the JSON has less in it. XProf then adds its caches.
    copies: Some(Copies {
        of_ending: ".xplane.pb",
        same_stem: &[".trace.json.gz", ".trace.json"],
        same_folder: &["perfetto_trace.json.gz", ".hlo_proto.pb", ".op_stats.pb", ".SSTABLE"],
    }),
    ..TraceFormat::new("xplane", "JAX and XLA profiles (.xplane.pb)", recognize, read)
};

/// The field numbers of the file's top message, which is walked in place since it may be cut.
mod space {
    pub const PLANES: u64 = 1;
    pub const ERRORS: u64 = 2;
    pub const WARNINGS: u64 = 3;
    pub const HOSTNAMES: u64 = 4;
}

mod plane {
    pub const ID: u64 = 1;
    pub const NAME: u64 = 2;
}

/// The host's `pid` in the JSON beside an xplane, where devices count from 1.
const HOST_PID: i64 = 701;

/// There is no magic number, so the first plane must start as planes do: with a name.
fn recognize(_: &Input, head: &Head) -> Result<bool> {
    let Some(first_plane) = Fields(&head.bytes).start_of_first_message() else { return Ok(false) };
    let mut is_named = false;
    for field in first_plane {
        match field {
            Ok((plane::NAME, Value::Bytes(name))) => {
                let is_text = |name: &str| !name.is_empty() && !name.contains(char::is_control);
                is_named = str::from_utf8(name).is_ok_and(is_text);
                break;
            }
            Ok((plane::ID, Value::Varint(_))) => {}
            _ => break,
        }
    }
    Ok(is_named)
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let content = input.content(&options.limits)?;
    let mut reader = Reader {
        file: &content.bytes,
        options,
        draft: Draft::default(),
        programs: Programs::default(),
        environment: ObjectWriter::default(),
    };
    reader.read_space()?;
    let Reader { mut draft, programs, mut environment, .. } = reader;
    draft.end_of_content(&content)?;
    draft.info.metadata = environment.finish().map(|json| String::from_utf8_lossy(json).into());
    assemble_with_runs(draft, &Producer::Known(Family::Xla), &programs, options)
}

struct Reader<'a> {
    file: &'a Bytes,
    options: &'a DecodeOptions,
    draft: Draft,
    programs: Programs,
    environment: ObjectWriter,
}

/// Where `part` starts in `file`, of which it is a slice.
fn offset_in(file: &[u8], part: &[u8]) -> u64 {
    part.as_ptr().addr().saturating_sub(file.as_ptr().addr()) as u64
}

impl<'a> Reader<'a> {
    fn read_space(&mut self) -> Result<()> {
        let mut fields = Fields(self.file);
        loop {
            let offset = (self.file.len() - fields.0.len()) as u64;
            match fields.next() {
                None => return Ok(()),
                Some(Ok((space::PLANES, Value::Bytes(plane)))) => self.read_plane(plane)?,
                Some(Ok((space::ERRORS | space::WARNINGS, Value::Bytes(said)))) => {
                    let message = format!("the profiler said: {}", String::from_utf8_lossy(said));
                    self.draft.problems.add(Problem::saying(Code::ProfilerMessage, None, message));
                }
                Some(Ok((space::HOSTNAMES, Value::Bytes(name)))) => {
                    self.draft
                        .info
                        .host
                        .get_or_insert_with(|| String::from_utf8_lossy(name).into());
                }
                Some(Ok((space::PLANES, _)) | Err(Malformed::Invalid)) => {
                    let message = "the protobuf is damaged; the planes from here on are not read";
                    self.draft.problems.add(Problem::saying(
                        Code::BadRecord,
                        Some(offset),
                        message,
                    ));
                    return Ok(());
                }
                Some(Ok(_)) => {}
                // The names of a plane's events follow them, so a part of a plane is of no use.
                Some(Err(Malformed::Cut)) => {
                    let message = "the file ends early and its whole planes are kept; \
                                   copy or record it again for the rest";
                    self.draft.problems.add(Problem::saying(
                        Code::Truncated,
                        Some(offset),
                        message,
                    ));
                }
            }
        }
    }

    fn skip(&mut self, part: &[u8]) {
        self.draft.problems.add(events::damage(offset_in(self.file, part)));
    }

    fn read_plane(&mut self, bytes: &'a [u8]) -> Result<()> {
        self.options.limits.checkpoint(self.file.len() + self.draft.peak_bytes())?;
        let plane = PlaneProto::decode(self.file.slice_ref(bytes));
        let described =
            plane.as_ref().ok().and_then(|plane| Some((plane, self.describe_plane(plane).ok()?)));
        let Some((plane, dictionary)) = described else {
            self.skip(bytes);
            return Ok(());
        };
        let name = text(&plane.name).unwrap_or_default();
        let name_id = self.draft.strings.intern(&name);
        let pid = pid_of(&name).map_or(RawId::Text(name_id), RawId::Number);
        self.draft.process_names.insert(pid, name_id);
        let mut stretches = Vec::new();
        for bytes in &plane.lines {
            let Ok(line) = Line::parse(bytes, self.options.block_bytes) else {
                self.skip(bytes);
                continue;
            };
            let tid = RawId::Number(line.id);
            let track = self.draft.track(Track { pid, tid, async_lane: None });
            if !line.name.is_empty() {
                self.draft
                    .thread_names
                    .insert((pid, tid), self.draft.strings.intern_utf8(line.name));
            }
            stretches.extend(line.stretches(track));
            self.options.limits.checkpoint(self.file.len() + self.draft.peak_bytes())?;
        }
        self.read_events(&stretches, &dictionary)
    }

    /// Reads the plane's names, programs and stats: everything but its lines.
    fn describe_plane<'p>(&mut self, plane: &'p PlaneProto) -> Parsed<Dictionary<'p>> {
        let dictionary = Dictionary::new(plane, &mut self.draft)?;
        let name = &plane.name[..];
        if name == b"/host:metadata" {
            dictionary.programs().for_each(|(name, hlo)| self.programs.add(name, hlo));
        }
        let info = &mut self.draft.info;
        for stat in &plane.stats {
            let stat = dictionary.stat(stat)?;
            match (stat.name(), stat.value) {
                ("profile_start_time", value) => info.base_time_ns = value.integer(),
                ("gpu_device_name" | "device_type_string", _) if info.device.is_none() => {
                    info.device = stat.value.text().filter(|name| !name.is_empty());
                }
                (_, StatValue::Bytes) => continue,
                _ => {}
            }
            if name == b"Task Environment" && self.environment.size() < self.file.len() {
                stat.write(&mut self.environment);
            }
        }
        Ok(dictionary)
    }

    fn read_events(
        &mut self,
        stretches: &[Stretch<'_>],
        dictionary: &Dictionary<'_>,
    ) -> Result<()> {
        let (file, options) = (self.file, self.options);
        let pool = options.pool.threads().filter(|_| file.len() > 2 * options.block_bytes);
        for round in stretches.chunks(pool.map_or(1, |pool| 4 * pool.current_num_threads())) {
            let held = file.len() + self.draft.peak_bytes();
            let decode = |stretch: &Stretch<'_>| {
                let limits = options.limits.per_record();
                // Each stretch answers for the whole round, so together they stay within the limit.
                stretch
                    .decode(dictionary, file, |bytes| limits.checkpoint(held + bytes * round.len()))
            };
            let blocks: Result<Vec<_>> = match pool {
                Some(pool) => pool.install(|| round.par_iter().map(decode).collect()),
                None => round.iter().map(decode).collect(),
            };
            blocks?.into_iter().for_each(|block| block.append_to(&mut self.draft));
        }
        Ok(())
    }
}

fn pid_of(plane: &str) -> Option<i64> {
    if plane == "/host:CPU" {
        return Some(HOST_PID);
    }
    let device = plane.strip_prefix("/device:GPU:").or(plane.strip_prefix("/device:TPU:"))?;
    Some(i64::from(device.parse::<u32>().ok()?) + 1).filter(|&pid| pid != HOST_PID)
}
