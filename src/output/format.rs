//! The formats that results are written in.

use std::path::Path;
use std::str::FromStr;

use crate::engine::FileOptions;
use crate::error::Error;

/// How results are written. Its name is that of `--format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum OutputFormat {
    /// Aligned columns.
    Table,
    /// A line for each value.
    Lines,
    /// RFC 4180, with a header.
    Csv,
    /// As CSV, with tabs.
    Tsv,
    /// An array with an object for each row.
    Json,
    /// An object on each line.
    Jsonl,
    /// Tables with headings.
    Markdown,
    /// One page, with its plots.
    Html,
    /// A Parquet file.
    Parquet,
    /// An Arrow IPC file.
    Arrow,
    /// Trace Event JSON, from rows with `name`, `ts` and `dur`.
    Trace,
}

impl OutputFormat {
    /// Every format.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    /// The format that the extension of `path` stands for.
    pub fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        Some(match name.rsplit_once('.')?.1 {
            "json" if name.ends_with(".trace.json") => Self::Trace,
            "ndjson" => Self::Jsonl,
            "md" => Self::Markdown,
            "htm" => Self::Html,
            "feather" => Self::Arrow,
            extension => extension.parse().ok()?,
        })
    }

    /// Fails if an option of `COPY` means nothing to this format.
    pub(super) fn check(self, options: FileOptions) -> Result<(), Error> {
        let is_delimited = matches!(self, Self::Csv | Self::Tsv);
        let fault = if options.compression.is_some() && self != Self::Parquet {
            "COMPRESSION is for parquet"
        } else if options.separator.is_some() && !is_delimited {
            "DELIMITER is for csv and tsv"
        } else if options.omits_header && !is_delimited {
            "HEADER is for csv and tsv"
        } else {
            return Ok(());
        };
        Err(Error::new(format!("{fault}, not for {self}"))
            .advise("leave it out, or choose another FORMAT"))
    }

    /// Whether the comment above a query becomes its heading.
    pub(crate) fn is_document(self) -> bool {
        matches!(self, Self::Markdown | Self::Html)
    }

    pub(super) fn holds_one_result(self) -> bool {
        matches!(self, Self::Json | Self::Parquet | Self::Arrow | Self::Trace)
    }
}

impl FromStr for OutputFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let names: Vec<_> = Self::ALL.iter().map(Self::to_string).collect();
        let place = names.iter().position(|known| known.eq_ignore_ascii_case(name));
        place.map(|place| Self::ALL[place]).ok_or_else(|| {
            Error::new(format!("there is no format {name}"))
                .advise(format!("the formats are {}", names.join(", ")))
        })
    }
}
