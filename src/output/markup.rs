//! Tables for documents: Markdown and HTML.

use std::io::Write;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;

use super::cells::Cells;
use super::{Destination, Writer, text};
use crate::error::{Result, write_error};

const HTML_START: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; font-src data:">
"#;
/// It styles only what follows it, so that a notebook can hold a page. The other classes keep a
/// notebook from reading text between two `$` as a formula.
const HTML_BODY: &str = r#"<style>
.tracesql { font: 14px system-ui, sans-serif; color: #222; background: #fff; max-width: 90em; padding: .1em 1em 1em }
body > .tracesql { margin: 0 auto 2em }
.tracesql h2 { font-size: 1.15em; margin: 2em 0 .6em }
.tracesql .table { overflow-x: auto }
.tracesql .table table { border-collapse: collapse; table-layout: auto; color: inherit; font-size: inherit; margin: 0 }
.tracesql .table tr :is(th, td) { padding: .25em .7em; border-bottom: 1px solid #ddd; background: #fff; text-align: left; vertical-align: top }
.tracesql .table tr th:is(th) { background: #f3f4f6 }
.tracesql td div { max-width: 40em; max-height: 4.2em; min-width: 14em; overflow: auto; overflow-wrap: anywhere }
.tracesql .table tr .number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.tracesql svg { max-width: 100%; height: auto }
</style>
<div class="tracesql tex2jax_ignore mathjax_ignore">
"#;
pub(super) const HTML_END: &str = "</div>\n</html>\n";

/// What an HTML page may be named after.
#[derive(Clone, Debug, Default)]
pub(crate) struct PageTitle {
    /// As `--title`.
    pub chosen: Option<String>,
    /// The title of its first plot.
    pub heading: Option<String>,
    pub first_label: Option<String>,
}

impl PageTitle {
    /// The start of a page whose first result has that heading.
    pub(super) fn html_start(&self, heading: Option<&str>) -> String {
        let parts = [heading.or(self.heading.as_deref()), self.first_label.as_deref()];
        let made =
            parts.into_iter().flatten().map(String::from).reduce(|a, b| format!("{a} – {b}"));
        let title = self.chosen.clone().or(made).unwrap_or_else(|| "tracesql".into());
        format!("{HTML_START}<title>{}</title>\n{HTML_BODY}", text::html(&title))
    }
}

/// Text longer than this gets a box of its own, which wraps and scrolls.
const LONG_CELL: usize = 30;

pub(super) struct Markdown(Destination);

impl Markdown {
    pub fn new(out: Destination, schema: &Schema) -> Result<Self> {
        let mut writer = Self(out);
        writer.line(schema.fields().iter().map(|field| text::markdown(field.name())))?;
        writer.line(
            schema
                .fields()
                .iter()
                .map(|field| if field.data_type().is_numeric() { "---:" } else { "---" }.into()),
        )?;
        Ok(writer)
    }

    fn line(&mut self, cells: impl Iterator<Item = String>) -> Result<()> {
        writeln!(self.0, "| {} |", cells.collect::<Vec<_>>().join(" | ")).map_err(write_error)
    }
}

impl Writer for Markdown {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = Cells::of(batch)?;
        (0..batch.num_rows()).try_for_each(|row| {
            self.line(
                columns.iter().map(|column| text::markdown(&column.text(row).unwrap_or_default())),
            )
        })
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// Some rows as a table that can stand inside another page, with a line below it.
pub(crate) fn html_excerpt(rows: &RecordBatch, footer: Option<&str>) -> Result<String> {
    let out = Destination::memory();
    let mut table = Box::new(Html::new(out.clone(), rows.schema_ref())?);
    table.write(rows)?;
    table.finish()?;
    let table = String::from_utf8_lossy(&out.finish()?).into_owned();
    let footer: String =
        footer.iter().map(|line| format!("<p>{}</p>\n", text::html(line))).collect();
    Ok(format!("{HTML_BODY}{table}{footer}</div>\n"))
}

pub(super) struct Html(Destination);

fn class(is_number: bool) -> &'static str {
    if is_number { " class=\"number\"" } else { "" }
}

impl Html {
    pub fn new(mut out: Destination, schema: &Schema) -> Result<Self> {
        let cells = schema.fields().iter().map(|field| {
            format!(
                "<th{}>{}</th>",
                class(field.data_type().is_numeric()),
                text::html(field.name())
            )
        });
        writeln!(out, "<div class=\"table\"><table>\n<tr>{}</tr>", cells.collect::<String>())
            .map_err(write_error)?;
        Ok(Self(out))
    }
}

impl Writer for Html {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = Cells::of(batch)?;
        for row in 0..batch.num_rows() {
            let cell = |column: &Cells<'_>| match column.text(row).unwrap_or_default() {
                value if value.len() > LONG_CELL => {
                    format!("<td><div>{}</div></td>", text::html(&value))
                }
                value => format!("<td{}>{}</td>", class(column.is_number()), text::html(&value)),
            };
            writeln!(self.0, "<tr>{}</tr>", columns.iter().map(cell).collect::<String>())
                .map_err(write_error)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        writeln!(self.0, "</table></div>").map_err(write_error)
    }
}
