//! The `.ncu-rep` file: a header, and then blocks. Each block is a header and a payload of sources,
//! results and range results. Every message is protobuf behind a length of 32 bits.

use super::collector::{Collector, DISPLAY_NAME, Launch};
use crate::input::{Input, Window};
use crate::model::Trace;
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, ReadError, Result};
use crate::protobuf::{Fields, Parsed, Value, text};

pub(super) const MAGIC: &[u8] = b"NVR\0";
const VERSION: u64 = 7;
const LENGTH_BYTES: usize = 4;

#[derive(Default)]
struct BlockHeader {
    source_count: u64,
    result_count: u64,
    range_count: u64,
    payload_bytes: u64,
    names: Vec<String>,
    pid: Option<i64>,
    host: Option<String>,
}

/// The contents of all fields at the end of a path of field numbers.
fn below<'a>(message: &'a [u8], path: &[u64], found: &mut Vec<&'a [u8]>) -> Parsed<()> {
    let Some((&number, rest)) = path.split_first() else {
        found.push(message);
        return Ok(());
    };
    Fields(message).try_for_each(|field| match field? {
        (at, Value::Bytes(inner)) if at == number => below(inner, rest, found),
        _ => Ok(()),
    })
}

fn texts_below(message: &[u8], path: &[u64]) -> Parsed<Vec<String>> {
    let mut found = Vec::new();
    below(message, path, &mut found)?;
    Ok(found.into_iter().map(|text| String::from_utf8_lossy(text).into()).collect())
}

impl BlockHeader {
    fn parse(message: &[u8]) -> Parsed<Self> {
        let mut header = Self::default();
        for field in Fields(message) {
            match field? {
                (1, Value::Varint(count)) => header.source_count = count,
                (2, Value::Varint(count)) => header.result_count = count,
                (3, Value::Bytes(session)) => {
                    // The target's name, else that of the machine that ncu ran on.
                    let names = [texts_below(session, &[4, 5])?, texts_below(session, &[3, 5])?];
                    header.host = names.into_iter().flatten().find(|name| !name.is_empty());
                }
                (4, Value::Bytes(table)) => header.names = texts_below(table, &[1])?,
                (5, Value::Varint(bytes)) => header.payload_bytes = bytes,
                (6, Value::Bytes(process)) => {
                    header.pid = signed(Fields(process).integers::<1>()?[0])
                }
                (7, Value::Varint(count)) => header.range_count = count,
                _ => {}
            }
        }
        Ok(header)
    }
}

fn signed(number: Option<u64>) -> Option<i64> {
    number?.try_into().ok()
}

enum MetricValue<'a> {
    Number(f64),
    Text(&'a [u8]),
}

/// A metric's place in the table of names, and its value.
type Metric<'a> = (usize, MetricValue<'a>);

fn parse_metric(message: &[u8]) -> Parsed<Option<Metric<'_>>> {
    let (mut name, mut value) = (0, None);
    for field in Fields(message) {
        match field? {
            (1, Value::Varint(index)) => name = usize::try_from(index).unwrap_or(usize::MAX),
            (2, Value::Bytes(variants)) => {
                for variant in Fields(variants) {
                    value = Some(match variant? {
                        (1, Value::Bytes(text)) => MetricValue::Text(text),
                        (2, Value::Fixed32(bits)) => {
                            MetricValue::Number(f32::from_bits(bits).into())
                        }
                        (3, Value::Fixed64(bits)) => MetricValue::Number(f64::from_bits(bits)),
                        (4 | 5, Value::Varint(number)) => MetricValue::Number(number as f64),
                        _ => continue,
                    });
                }
            }
            _ => {}
        }
    }
    Ok(value.map(|value| (name, value)))
}

fn parse_extent(message: &[u8]) -> Parsed<Option<[i64; 3]>> {
    let [x, y, z] = Fields(message).integers()?.map(signed);
    Ok(x.zip(y).zip(z).map(|((x, y), z)| [x, y, z]))
}

fn parse_result(message: &[u8]) -> Parsed<(Launch, Vec<Metric<'_>>)> {
    let (mut launch, mut metrics) = (Launch::default(), Vec::new());
    // The mangled name, that of the function, and the demangled one.
    let mut names: [&[u8]; 3] = Default::default();
    for field in Fields(message) {
        match field? {
            (number @ 5..=7, Value::Bytes(name)) => names[number as usize - 5] = name,
            (10, Value::Bytes(grid)) => launch.grid = parse_extent(grid)?,
            (11, Value::Bytes(block)) => launch.block = parse_extent(block)?,
            (13, Value::Bytes(metric)) => metrics.extend(parse_metric(metric)?),
            (21, Value::Bytes(nvtx)) => launch.ranges.extend(texts_below(nvtx, &[2, 2, 3, 1])?),
            (22, Value::Varint(context)) => launch.context = signed(Some(context)),
            (23, Value::Varint(stream)) => launch.stream = signed(Some(stream)),
            _ => {}
        }
    }
    launch.name = names.into_iter().rev().find_map(text).map(String::from);
    Ok((launch, metrics))
}

/// The names of the metrics, and the launches so far.
#[derive(Default)]
struct Results {
    collector: Collector,
    /// Each name, and its counter once a launch has had a number for it.
    names: Vec<(String, Option<usize>)>,
    /// A later table, which either replaces `names` or continues it.
    later_names: Vec<String>,
    name_bytes: usize,
    pid: Option<i64>,
    count: i64,
}

impl Results {
    fn begin_block(&mut self, header: &mut BlockHeader) {
        self.name_bytes += header.names.iter().map(|name| 64 + name.len()).sum::<usize>();
        if !header.names.is_empty() {
            self.settle_names(0);
            self.later_names = std::mem::take(&mut header.names);
        }
        self.pid = header.pid.or(self.pid);
        let info = &mut self.collector.builder.draft.info;
        info.host = info.host.take().or(header.host.take());
    }

    /// The first result after a table tells: it continues the earlier one if it is too short alone.
    fn settle_names(&mut self, highest_index: usize) {
        if highest_index < self.later_names.len() {
            self.names.clear();
        }
        self.names.extend(self.later_names.drain(..).map(|name| (name, None)));
    }

    fn add(&mut self, message: &[u8], offset: u64) {
        let id = Some(self.count);
        self.count = self.count.saturating_add(1);
        let Ok((mut launch, metrics)) = parse_result(message) else {
            return self.collector.report(
                Code::BadRecord,
                offset,
                "a result that does not parse is skipped",
            );
        };
        self.settle_names(metrics.iter().map(|&(index, _)| index).max().unwrap_or(0));
        for (index, value) in metrics {
            match (self.names.get_mut(index), value) {
                (Some((name, counter)), MetricValue::Number(number)) => {
                    let counter = *counter.get_or_insert_with(|| self.collector.counter(name));
                    self.collector.set(counter, number);
                }
                (Some((name, _)), MetricValue::Text(value)) if name == DISPLAY_NAME => {
                    launch.device_name = text(value).map(String::from);
                }
                (Some(_), MetricValue::Text(_)) => {}
                (None, _) => {
                    let message = "a metric whose name is not in the report is skipped";
                    self.collector.report(Code::BadCounter, offset, message);
                }
            }
        }
        self.collector.add(Launch { id, pid: self.pid, offset, ..launch });
    }
}

/// Why the reading of a block, or of the file, ends early.
enum Stop {
    Cut,
    /// A length reaches past the end of its block.
    Overrun,
    BadHeader,
    Failed(ReadError),
}

impl From<ReadError> for Stop {
    fn from(error: ReadError) -> Self {
        Self::Failed(error)
    }
}

struct Reader<'a> {
    window: Window<'a>,
    results: Results,
    /// Where the message that is being read starts.
    offset: u64,
    options: &'a DecodeOptions,
}

impl Reader<'_> {
    /// Reads the length of the next message, which must end by the offset `end`.
    fn length(&mut self, end: u64) -> Result<usize, Stop> {
        self.offset = self.window.offset();
        let room = end.checked_sub(self.offset + LENGTH_BYTES as u64).ok_or(Stop::Overrun)?;
        let length =
            u32::from_le_bytes(*self.window.peek(LENGTH_BYTES)?.first_chunk().ok_or(Stop::Cut)?);
        self.window.consume(LENGTH_BYTES);
        (u64::from(length) <= room).then_some(length as usize).ok_or(Stop::Overrun)
    }

    fn message<T>(
        &mut self,
        end: u64,
        read: impl FnOnce(&mut Results, &[u8], u64) -> T,
    ) -> Result<T, Stop> {
        let length = self.length(end)?;
        let message = self.window.peek(length)?.get(..length).ok_or(Stop::Cut)?;
        let outcome = read(&mut self.results, message, self.offset);
        self.window.consume(length);
        self.options
            .limits
            .checkpoint(self.results.collector.bytes_held() + self.results.name_bytes)?;
        Ok(outcome)
    }

    fn skip(&mut self, count: u64) -> Result<(), Stop> {
        self.window.skip(count)?.then_some(()).ok_or(Stop::Cut)
    }

    fn read_file(&mut self) -> Result<(), Stop> {
        self.skip(MAGIC.len() as u64)?;
        let header = self.message(u64::MAX, |_, header, _| Fields(header).integers::<1>())?;
        let version = header.map_err(|_| Stop::BadHeader)?[0].unwrap_or(0);
        if version != VERSION {
            let message = format!(
                "the report is of version {version}, and only {VERSION} is read; attach what \
                 `ncu --import FILE --csv --page raw` prints"
            );
            return Err(ReadError::new(Code::UnsupportedVersion, message).into());
        }
        while !self.window.peek(1)?.is_empty() {
            self.read_block()?;
        }
        Ok(())
    }

    fn read_block(&mut self) -> Result<(), Stop> {
        let header = self.message(u64::MAX, |_, header, _| BlockHeader::parse(header))?;
        let mut header = header.map_err(|_| Stop::BadHeader)?;
        self.results.begin_block(&mut header);
        if header.range_count > 0 {
            let message = "results of ranges are not read; record single kernels, without --replay-mode range";
            let problem = Problem::saying(Code::UnreadData, Some(self.offset), message);
            let count = header.range_count.min(u32::MAX.into());
            self.results.collector.builder.draft.problems.add(Problem { count, ..problem });
        }
        let end = self.window.offset().saturating_add(header.payload_bytes);
        let next_id = self.results.count.saturating_add_unsigned(header.result_count);
        match self.read_payload(&header, end) {
            Err(Stop::Overrun) => {
                let message = "a length reaches past its block, whose other results are skipped";
                self.results.collector.report(Code::BadRecord, self.offset, message);
                self.results.count = next_id;
            }
            outcome => outcome?,
        }
        // What is left is of sorts that are not read.
        self.skip(end.saturating_sub(self.window.offset()))
    }

    fn read_payload(&mut self, header: &BlockHeader, end: u64) -> Result<(), Stop> {
        for _ in 0..header.source_count {
            let length = self.length(end)?;
            self.skip(length as u64)?;
        }
        (0..header.result_count).try_for_each(|_| self.message(end, Results::add))
    }
}

pub(super) fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let window = Window::open(input, &options.limits)?;
    let mut reader = Reader { window, results: Results::default(), offset: 0, options };
    let problem = match reader.read_file() {
        Ok(()) => reader.window.flaw().map(|code| Problem::new(code, Some(reader.window.offset()))),
        Err(Stop::Failed(error)) => return Err(error),
        Err(Stop::Cut) => Some(Problem::new(Code::Truncated, Some(reader.offset))),
        Err(Stop::BadHeader | Stop::Overrun) => {
            let message =
                "a header does not parse, and nothing after it is read; copy the file again";
            Some(Problem::saying(Code::BadRecord, Some(reader.offset), message))
        }
    };
    let mut collector = reader.results.collector;
    collector.builder.draft.problems.extend(problem);
    collector.finish("", options)
}
