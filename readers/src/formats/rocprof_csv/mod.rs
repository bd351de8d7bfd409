//! The CSV files of rocprofv3 and of `rocpd convert`. The files of one run are one trace.

mod agents;
mod files;
mod rows;
#[cfg(test)]
mod tests;

use super::rocm;
use crate::format::TraceFormat;
use crate::input::{CsvReader, Head, Input, Limits};
use crate::model::{Kind, Trace};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, ReadError, Result};
use rows::Run;

pub(crate) static FORMAT: TraceFormat = TraceFormat {
    files_around: files::around,
    run_form: Some(files::FORM),
    ..TraceFormat::new("rocprofv3-csv", "The CSV files of a run of rocprofv3", recognize, read)
};

/// A header has one of these.
const KEY_COLUMNS: [&str; 4] =
    ["Start_Timestamp", "Counter_Value", "Agent_Type", "Source_Agent_Id"];
/// How far into a file its header is looked for.
const HEADER_BYTES: usize = 4096;

/// What the rows of a file are, in the order in which files are read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Agents,
    Calls,
    Copies,
    Kernels,
    Counters,
}

impl Sort {
    fn of(csv: &CsvReader) -> Option<Self> {
        let headers: [(Self, &[&str]); 5] = [
            (
                Self::Counters,
                &["Correlation_Id", "Dispatch_Id", "Agent_Id", "Counter_Name", "Counter_Value"],
            ),
            (Self::Kernels, &["Kind", "Agent_Id", "Kernel_Name", "Start_Timestamp"]),
            (Self::Copies, &["Direction", "Source_Agent_Id", "Destination_Agent_Id"]),
            (Self::Calls, &["Domain", "Function", "Thread_Id", "Start_Timestamp"]),
            (Self::Agents, &["Node_Id", "Agent_Type"]),
        ];
        let has_all = |names: &[&str]| names.iter().all(|name| csv.column(&[name]).is_some());
        headers.into_iter().find(|(_, names)| has_all(names)).map(|(sort, _)| sort)
    }
}

fn recognize(input: &Input, head: &Head) -> Result<bool> {
    let sample = head.text_sample(input);
    let start = sample[..sample.len().min(HEADER_BYTES)].to_ascii_lowercase();
    let shows = |key: &&str| memchr::memmem::find(&start, key.to_lowercase().as_bytes()).is_some();
    if !KEY_COLUMNS.iter().any(shows) {
        return Ok(false);
    }
    let sort = match CsvReader::open(input, &KEY_COLUMNS, &Limits::default()) {
        Ok(csv) => Sort::of(&csv),
        Err(error) if error.code() == Code::BadGzip => {
            return Ok(FORMAT.run_of(input.path()).is_some());
        }
        Err(error) if matches!(error.code(), Code::BadCsv | Code::EmptyFile) => None,
        Err(error) => return Err(error),
    };
    // Agents alone are no trace.
    let has_others = || FORMAT.files_of(input).is_some_and(|run| run.files.len() > 1);
    Ok(sort.is_some_and(|sort| sort != Sort::Agents || has_others()))
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let inputs = match FORMAT.files_of(input) {
        Some(run) => run.files.into_iter().map(|path| input.neighbour(path)).collect(),
        None => vec![input.clone()],
    };
    let (mut run, mut tables) = (Run::default(), Vec::new());
    run.builder.draft.args.were_dropped = options.may_drop_args();
    for input in &inputs {
        let name = input.path().file_name().unwrap_or_default().display();
        let head = Head::read(input)?;
        if head.text().is_empty() && (head.is_whole() || head.damaged) {
            let message = format!("{name} is empty; check that the profiler finished");
            run.builder.draft.problems.add(Problem::saying(Code::Truncated, None, message));
            continue;
        }
        let csv = CsvReader::open(input, &KEY_COLUMNS, &options.limits)?;
        let sort = Sort::of(&csv).ok_or_else(|| {
            let message =
                format!("the header of {name} is not rocprofv3's; rename or remove the file");
            ReadError::new(Code::BadCsv, message)
        })?;
        tables.push((sort, csv));
    }
    // Markers come before calls, so that a range holds a call with the very same times.
    tables.reverse();
    tables.sort_by_key(|&(sort, _)| sort);
    run.has_counters = tables.iter().any(|&(sort, _)| sort == Sort::Counters);
    if tables.iter().all(|&(sort, _)| sort != Sort::Agents) {
        run.builder.draft.problems.add(Problem::new(Code::NoAgentInfo, None));
    }
    for (sort, csv) in tables {
        run.read(sort, csv, &options.limits.per_record())?;
    }
    let Run { builder, dispatches, agents, .. } = run;
    let gpu = builder.first_device(Kind::is_device_work).and_then(|first| agents.gpu(first));
    rocm::finish(builder, dispatches, gpu, options)
}
