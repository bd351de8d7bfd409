//! The flags.

use std::path::PathBuf;
use std::str::FromStr;

use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgMatches, CommandFactory, Parser, ValueEnum};

use crate::{Error, OutputFormat, PlotKind, Script, Session, SessionBuilder, help};

const LEAST_MEMORY_LIMIT: u64 = 16_000_000;

/// A worker takes these from each client.
const CLIENT_ONLY: [&str; 16] = [
    "traces",
    "command",
    "file",
    "report",
    "param",
    "output",
    "format",
    "plot",
    "title",
    "verbatim",
    "device",
    "roof",
    "compute_frac",
    "dialect",
    "strict",
    "workers",
];

const EXAMPLES: &str = "\
Examples:
  tracesql run/rank*.json.gz
  tracesql s3://traces/run7 -r summary
  tracesql build/ -c \"FROM template_groups ORDER BY outermost_ms DESC LIMIT 20\" -o templates.csv
  tracesql before=old.json after=new.json -r diff";

/// SQL over performance traces.
///
/// With -c, -f or -r, it runs them in the order given. Without, it opens a shell on a terminal,
/// and else runs the script on standard input.
#[derive(Parser)]
#[command(name = "tracesql", version, max_term_width = 110)]
pub(super) struct Arguments {
    /// A file, directory, glob, URL (s3, gs, az, http, https), - for standard input, or LABEL=PATH
    #[arg(value_name = "TRACE")]
    pub traces: Vec<PathBuf>,
    /// Run SQL statements or dot commands
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    pub command: Vec<String>,
    /// Run a saved script
    #[arg(short, long, value_name = "SCRIPT")]
    pub file: Vec<PathBuf>,
    /// Run a built-in report
    #[arg(short, long, value_name = "REPORT")]
    pub report: Vec<String>,
    /// Set $NAME: a number or boolean where JSON would read one, else text
    #[arg(short, long, value_name = "NAME=VALUE")]
    pub param: Vec<String>,
    /// Write results to a file, which appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// How to write results [default: by the extension of -o, else table]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = one_of(OutputFormat::ALL))]
    pub format: Option<OutputFormat>,
    /// Draw each result: in the terminal, or to -o as .svg, .png, .pdf or .html
    #[arg(long, value_name = "KIND", ignore_case = true, conflicts_with = "format")]
    #[arg(value_parser = one_of(PlotKind::ALL))]
    pub plot: Option<PlotKind>,
    /// The title of each plot, and of an HTML page [default: the query's comment, else by its columns]
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
    /// In CSV and TSV, put no ' before text that a spreadsheet would run as a formula
    #[arg(long)]
    pub verbatim: bool,
    /// Roofline ceilings: a name from `devices`, a YAML profile, a roofline.csv, or the number of a
    /// GPU in the workload's own [default: by the trace]
    #[arg(long, value_name = "DEVICE")]
    pub device: Option<PathBuf>,
    /// Hold every point of the roofline to one compute peak, such as bf16 or vector:fp32; of a list,
    /// each point takes its own, else the first
    #[arg(long, value_name = "[PIPE:]DTYPE,...", value_parser = roof)]
    pub roof: Option<String>,
    /// Multiply every compute peak by F, above 0 and at most 1, for a slice of a GPU
    #[arg(long, value_name = "F", value_parser = compute_fraction)]
    pub compute_frac: Option<f64>,
    /// Your own recognition and kind rules, tried before the built-in ones
    #[arg(long, value_name = "FILE")]
    pub dialect: Vec<PathBuf>,
    /// Take a warning about an input for an error
    #[arg(long)]
    pub strict: bool,
    /// The number of threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Such as 400MB or 8GiB [default: three quarters of what the process may use]
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    pub memory_limit: Option<usize>,
    /// Run the queries on these workers, with the secret in TRACESQL_TOKEN
    #[arg(long, value_name = "HOST:PORT,...", value_delimiter = ',')]
    pub workers: Vec<String>,
    /// Be a worker: serve the clients that have the secret in TRACESQL_TOKEN at this address
    #[arg(long, value_name = "HOST:PORT", requires = "root", conflicts_with_all = CLIENT_ONLY)]
    pub worker: Option<String>,
    /// A directory, bucket or prefix below which a worker may read; may be repeated
    #[arg(long, value_name = "DIR", requires = "worker")]
    pub root: Vec<PathBuf>,
    /// The workers that a worker may connect to, spelt as in --workers; for shuffles, list all
    #[arg(long, value_name = "HOST:PORT,...", value_delimiter = ',', requires = "worker")]
    pub peers: Vec<String>,
    /// Print shell completions, the man page or the reference of tables and functions
    #[arg(long, value_name = "WHAT", exclusive = true)]
    pub generate: Option<Generated>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Generated {
    Bash,
    Zsh,
    Fish,
    Man,
    Reference,
}

fn memory_size(text: &str) -> Result<usize, String> {
    match text.parse::<ByteSize>() {
        Ok(ByteSize(bytes)) if bytes >= LEAST_MEMORY_LIMIT => {
            Ok(bytes.try_into().unwrap_or(usize::MAX))
        }
        Ok(_) => Err("it must be 16MB or more; a number without a unit is bytes".into()),
        Err(_) => Err("expected a size such as 400MB or 8GiB".into()),
    }
}

fn one_of<T>(choices: &[T]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = Error> + ToString + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(choices.iter().map(|choice| &*choice.to_string().leak()))
        .try_map(|name| name.parse())
}

fn roof(text: &str) -> Result<String, Error> {
    Session::builder().roof(text).check().map(|()| text.to_owned())
}

fn compute_fraction(text: &str) -> Result<f64, String> {
    let is_valid = |&fraction: &f64| Session::builder().compute_frac(fraction).check().is_ok();
    text.parse()
        .ok()
        .filter(is_valid)
        .ok_or(format!("{text} is not a number above 0 and at most 1"))
}

pub(super) fn command() -> clap::Command {
    let (reports, formats) = (help::report_lines(), help::format_lines());
    Arguments::command().after_help(format!(
        "Reports:{reports}\n\n{EXAMPLES}\n\nFormats, found from the content (gzip and zstd are undone first):{formats}"
    ))
}

impl Arguments {
    pub fn session_builder(&self) -> SessionBuilder {
        let mut builder = Session::builder().strict(self.strict).workers(&self.workers);
        builder = self.threads.map(usize::from).into_iter().fold(builder, SessionBuilder::threads);
        builder = self.memory_limit.into_iter().fold(builder, SessionBuilder::memory_limit);
        builder = self.dialect.iter().fold(builder, SessionBuilder::dialect);
        builder = self.device.iter().fold(builder, SessionBuilder::device);
        builder = self.roof.iter().fold(builder, SessionBuilder::roof);
        self.compute_frac.into_iter().fold(builder, SessionBuilder::compute_frac)
    }

    /// What `-c`, `-f` and `-r` name, in the order given. `--plot roofline` has a query of its own.
    pub fn scripts(&self, matches: &ArgMatches) -> Vec<Script<'_>> {
        let places = |id| matches.indices_of(id).into_iter().flatten();
        let mut scripts: Vec<_> = (places("command")
            .zip(self.command.iter().map(|sql| Script::Text(sql))))
        .chain(places("file").zip(self.file.iter().map(|path| Script::File(path))))
        .chain(places("report").zip(self.report.iter().map(|name| Script::Report(name))))
        .collect();
        if scripts.is_empty() && self.plot == Some(PlotKind::Roofline) {
            return vec![Script::Text(help::DEFAULT_ROOFLINE)];
        }
        scripts.sort_by_key(|&(place, _)| place);
        scripts.into_iter().map(|(_, script)| script).collect()
    }

    /// How many traces are `-` or `LABEL=-`.
    pub fn traces_on_standard_input(&self) -> usize {
        let is_standard_input = |trace: &&PathBuf| {
            let text = trace.to_string_lossy();
            text == "-"
                || text.split_once('=').is_some_and(|(_, path)| path == "-") && !trace.exists()
        };
        self.traces.iter().filter(is_standard_input).count()
    }
}
