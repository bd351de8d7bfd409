//! All that can be wrong with an input, by code and severity.

use std::{borrow::Cow, fmt, io};

/// How much a problem matters; see `docs/formats.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Nothing that a table should hold was lost or altered.
    Note,
    /// The file is sound, but lacks something that the user can supply.
    Hint,
    /// Something was repaired, skipped or left unknown.
    Warning,
    /// The file gives no trace.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Hint => "hint",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident $cause:literal,)*) => {
        /// What is wrong, as in `problems.code`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum Code { $($variant),* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity),* }
            }

            /// The default message: what happened, and what was done about it.
            pub fn cause(self) -> &'static str {
                match self { $(Self::$variant => $cause),* }
            }
        }
    };
}

codes! {
    OpenArray "open_array" Note "the array has no closing bracket, which the format allows",
    Comma "comma" Note "a comma is stray or missing",
    Overlap "overlap" Note "a slice starts inside another and ends after it; neither is the other's parent",
    DanglingFlow "dangling_flow" Note "a flow record has no partner, or no event to bind to",
    UnsupportedPhase "unsupported_phase" Note "records of a phase that has no table are ignored",
    UnmodelledGemm "unmodelled_gemm" Note "a run of a ragged or scaled dot, a fusion of several dots or an unknown library GEMM has no row in gemms",
    SameRun "same_run" Note "the file repeats a run of rocprofv3 that is attached in another form",
    RewrittenLog "rewritten_log" Note "Ninja has rewritten the log with one line per output, so a run lacks the steps that were done again later",
    UnreadData "unread_data" Hint "the file holds data of a sort that has no table, which is not read",
    NoAgentInfo "no_agent_info" Hint "the run has no agent_info.csv, so the GPU has no name or peaks, and `device` counts CPUs too; copy that file beside the others",
    MissingMetrics "missing_metrics" Hint "a launch lacks the metrics for its time, FLOPs or bytes, so it is not on the roofline; record with `ncu --set full`",
    NoHistory "no_history" Hint "the snapshot has no history, so it shows only the memory in use at the dump; call torch.cuda.memory._record_memory_history() before the work",
    NoTimestamps "no_timestamps" Hint "the snapshot's entries have no times, so an event's ts is its place in the history; record with a later PyTorch",
    NoHlo "no_hlo" Hint "the file lacks the HLO of instructions that ran, so their shapes and FLOPs are unknown; JAX keeps it in the .xplane.pb, not in the JSON beside it",
    CommandBuffer "command_buffer" Hint "a kernel replayed from a command buffer cannot be tied to its instruction; record with XLA_FLAGS=--xla_gpu_enable_command_buffer=",
    ProfilerMessage "profiler_message" Hint "the profiler left an error or a warning in the file",
    WholeGraphs "whole_graphs" Hint "a CUDA graph was recorded as a whole and counts as one kernel; record with --cuda-graph-trace=node to see its kernels",
    NoDeviceWork "no_device_work" Hint "the file has no device work; either the GPU was not among the things traced, or the work ran in a child process that the profiler did not follow",
    AmbiguousLaunch "ambiguous_launch" Hint "several processes have a call with the correlation id of this device work, so it has no launch, op or step; attach the ranks' own files in place of the merged one",
    OverlongWork "overlong_work" Hint "device work lasts while 10 or more later pieces of its stream start and end, so its end was probably recorded late, and busy times are too high",
    MissingWork "missing_work" Hint "a kernel launch has no kernel, so the profiler probably dropped it, and the device seems more idle than it was",
    UnmergedLog "unmerged_log" Warning "rows that are still in the write-ahead log are not read; run PRAGMA wal_checkpoint on the database",
    LostPackets "lost_packets" Warning "the recording lost packets, and events that depend on them are skipped; record with a larger buffer",
    Truncated "truncated" Warning "the file ends early and its whole records are kept; copy or record it again for the rest",
    TrailingData "trailing_data" Warning "data after the end of the trace is not read; split the file if it holds several traces",
    BadString "bad_string" Warning "a string with a raw control character, an invalid escape or broken Unicode was repaired",
    NotUtf8 "not_utf8" Warning "bytes that are not UTF-8 are read as U+FFFD; save the file as UTF-8",
    BadValue "bad_value" Warning "a bare word such as NaN, or a missing value, is read as null",
    BadRecord "bad_record" Warning "a record that does not parse, is nested deeper than 128 levels or has no \"ph\" is skipped",
    BadMetadata "bad_metadata" Warning "a top-level member does not parse; it and the members that follow it are not read",
    BadTime "bad_time" Warning "a record whose \"ts\" is absent, not a number or too large is skipped; times must be in microseconds",
    BadDuration "bad_duration" Warning "a duration is absent, negative, not a number or too large; dur is NULL",
    ZeroTimestamp "zero_timestamp" Warning "device work that the profiler did not time (ts 0, dur 0) is skipped",
    UnmatchedEnd "unmatched_end" Warning "an end without a begin is skipped",
    UnclosedBegin "unclosed_begin" Warning "a begin has no end; dur is NULL",
    BadCounter "bad_counter" Warning "a counter value that is not a number is skipped",
    BadHlo "bad_hlo" Warning "the HLO of a program does not decode; its events are kept, without shapes and FLOPs",
    BadTimestamps "bad_timestamps" Warning "a dispatch's times are missing, rounded or out of order; dur is NULL and its counters are kept",
    EstimatedHbmReads "estimated_hbm_reads" Warning "TCC_EA0_RDREQ_128B_sum was not collected, so every read from HBM that is not of 32 bytes counts as 128",
    BadRow "bad_row" Warning "a row whose cells do not match a table's header is skipped",
    MixedDevices "mixed_devices" Warning "the reports in this file name different GPUs, and all are held to the first; split the file",
    RepeatedCounter "repeated_counter" Note "a counter has several values for one dispatch; the last is kept",
    BadWorkload "bad_workload" Warning "the folder of an interrupted workload is passed over",
    UnknownArch "unknown_arch" Hint "no formulas for bytes are built in for this architecture; give yours as the view user_dispatch_bytes",
    PartitionedDevice "partitioned_device" Hint "the GPU is a partition, and is held to its share of the built-in peaks",
    MultiplexedCounters "multiplexed_counters" Hint "a dispatch lacks counters that like dispatches have, as under --iteration-multiplexing, and takes their mean; see dispatches.estimated",
    InstructionFlops "instruction_flops" Hint "RDNA has no counters by type, so flops counts each lane of every vector instruction once, integer ones too",
    NoRooflineCsv "no_roofline_csv" Hint "the folder has no roofline.csv and no built-in device matches; give ceilings with --device",
    CoarseTiming "coarse_timing" Hint "a time has fewer than two significant digits; trust the rates rather than dur, flops and bytes",
    NoSysinfo "no_sysinfo" Error "the workload has no sysinfo.csv, which names the architecture; copy the whole folder",
    BadProfile "bad_profile" Error "the file gives no peak; a profile has hbm, tensor_core or cuda_core",
    EmptyFile "empty_file" Error "the file holds nothing but white space; check that the profiler finished",
    NotATrace "not_a_trace" Error "the file is in no format that tracesql reads",
    BadGzip "bad_gzip" Error "the compressed data is damaged, so any byte may be wrong; copy the file again",
    BadCsv "bad_csv" Error "a table lacks a column or has a damaged row",
    BadDatabase "bad_database" Error "the SQLite database is cut or damaged; copy or export it again",
    BadPickle "bad_pickle" Error "the pickle is cut or damaged, and without all of it the totals would be wrong; copy or dump it again",
    UnsupportedVersion "unsupported_version" Error "the file is of a version that tracesql does not read",
    NoEvents "no_events" Error "no record has a usable time",
    TooLarge "too_large" Error "the file is past a limit on size",
    Changed "changed" Error "the file changed while it was in use; run the query again once it is complete (.reload in the shell)",
    Unreadable "unreadable" Error "the file cannot be read",
    Cancelled "cancelled" Error "reading was interrupted",
}

/// All occurrences of one code in one file.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Problem {
    pub code: Code,
    /// The number of records affected.
    pub count: u64,
    /// Where the first affected record starts in the decompressed text.
    pub first_offset: Option<u64>,
    pub message: Cow<'static, str>,
}

impl Problem {
    pub fn new(code: Code, first_offset: Option<u64>) -> Self {
        Self { code, count: 1, first_offset, message: code.cause().into() }
    }

    /// A problem with a message of its own in place of [`Code::cause`].
    pub(crate) fn saying(
        code: Code,
        first_offset: Option<u64>,
        message: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self { code, count: 1, first_offset, message: message.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.code.name())?;
        match (self.count, self.first_offset) {
            (1, None) => {}
            (1, Some(offset)) if self.code.severity() == Severity::Error => {
                write!(f, " at byte {offset}")?;
            }
            (1, Some(offset)) => write!(f, " (once, at byte {offset})")?,
            (count, None) => write!(f, " ({count} times)")?,
            (count, Some(offset)) => write!(f, " ({count} times, first at byte {offset})")?,
        }
        write!(f, ": {}", self.message)
    }
}

/// The problems of one file: an entry per code, in the order of the codes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Problems(Vec<Problem>);

impl Problems {
    #[cold]
    pub fn report(&mut self, code: Code, offset: u64) {
        self.add(Problem::new(code, Some(offset)));
    }

    pub fn add(&mut self, problem: Problem) {
        match self.0.binary_search_by_key(&problem.code, |known| known.code) {
            Ok(at) => {
                let known = &mut self.0[at];
                known.count += problem.count;
                known.first_offset = known.first_offset.min(problem.first_offset);
            }
            Err(at) => self.0.insert(at, problem),
        }
    }

    /// Reports with a message of the reader's own, which is made only for the first of its code.
    #[cold]
    pub fn explain(&mut self, code: Code, offset: Option<u64>, message: impl fmt::Display) {
        let message = self.find(code).map_or_else(|| message.to_string(), |_| String::new());
        self.add(Problem::saying(code, offset, message));
    }

    pub fn extend(&mut self, problems: impl IntoIterator<Item = Problem>) {
        problems.into_iter().for_each(|problem| self.add(problem));
    }

    pub fn append(&mut self, other: Self) {
        self.extend(other.0);
    }

    pub fn find(&self, code: Code) -> Option<&Problem> {
        self.0.iter().find(|problem| problem.code == code)
    }

    pub fn as_slice(&self) -> &[Problem] {
        &self.0
    }

    pub fn warnings(&self) -> Vec<Problem> {
        let is_warning = |problem: &&Problem| problem.code.severity() == Severity::Warning;
        self.0.iter().filter(is_warning).cloned().collect()
    }
}

/// Why a file gives no trace. The caller knows the path and adds it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{problem}")]
pub struct ReadError {
    pub problem: Problem,
    /// The warnings that were collected before the reader gave up.
    pub warnings: Vec<Problem>,
}

impl ReadError {
    pub fn new(code: Code, message: impl Into<Cow<'static, str>>) -> Self {
        let problem = Problem { message: message.into(), ..Problem::new(code, None) };
        Self { problem, warnings: Vec::new() }
    }

    pub(crate) fn at(mut self, offset: u64) -> Self {
        self.problem.first_offset = Some(offset);
        self
    }

    pub fn code(&self) -> Code {
        self.problem.code
    }
}

impl From<Code> for ReadError {
    fn from(code: Code) -> Self {
        Self::new(code, code.cause())
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        // Decompressors pass our own errors up through `io::Read`.
        error.downcast().unwrap_or_else(|error| Self::new(Code::Unreadable, error.to_string()))
    }
}

pub(crate) type Result<T, E = ReadError> = std::result::Result<T, E>;
