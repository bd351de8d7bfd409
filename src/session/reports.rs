//! The built-in reports in `sql/reports/`.
//!
//! A report is a script. Its first line describes it, and the first line of the comment above each
//! query is that section's title. A section with a `Needs:` line runs only if the traces meet it,
//! and a section without rows is left out. A section with a `Plot:` line is drawn, on a
//! terminal and in HTML. `Layout: prose` has a terminal show its rows as paragraphs, and `Only: html`
//! keeps it out of every other format. `Only: drawn` is for a plot of too many rows to list.

use std::sync::Arc;

use include_dir::{Dir, include_dir};
use tracesql_readers::Features;

use super::Interpreter;
use super::location::located;
use super::statement::{Only, StatementOptions};
use crate::engine::library::needs_in;
use crate::error::{Error, Result, nearest};
use crate::notice::Notice;
use crate::script;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/sql/reports");

pub(crate) struct Report {
    pub name: &'static str,
    pub text: &'static str,
}

impl Report {
    pub fn all() -> Vec<Self> {
        let report = |file: &include_dir::File<'static>| {
            Some(Self {
                name: file.path().file_stem()?.to_str()?,
                text: FILES.get_file(file.path())?.contents_utf8()?,
            })
        };
        let mut reports: Vec<_> = FILES.files().filter_map(report).collect();
        reports.sort_by_key(|report| (report.name != "summary", report.name));
        reports
    }

    pub fn named(name: &str) -> Result<Self> {
        let names: Vec<_> = Self::all().iter().map(|report| report.name).collect();
        Self::all().into_iter().find(|report| report.name == name).ok_or_else(|| {
            let advice = nearest(name, &names)
                .map_or(format!("the reports are {}", names.join(", ")), |name| {
                    format!("did you mean {name}?")
                });
            Error::usage(format!("there is no report {name}")).advise(advice)
        })
    }

    pub fn doc(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches("-- ")
    }
}

impl Interpreter<'_> {
    pub(super) fn run_report(&mut self, name: &str) -> Result<()> {
        let report = Report::named(name)?;
        // A report's defaults are its own.
        let parameters = self.parameters.clone();
        let outcome = self.run_sections(&report);
        self.parameters = parameters;
        outcome.inspect_err(|_| self.outputs.abandon_once())?;
        self.outputs.end_once()
    }

    fn run_sections(&mut self, report: &Report) -> Result<()> {
        let features = self.features_of_all_traces()?;
        let (mut sections, mut has_run, mut unmet) = (Vec::new(), false, Vec::new());
        for piece in script::split(report.text) {
            let needs = needs_in(&piece.comment);
            let only = match piece.comment.iter().find_map(|line| line.strip_prefix("Only: ")) {
                Some("html") => Only::InHtml,
                Some("drawn") => Only::Drawn,
                _ => Only::Anywhere,
            };
            if piece.is_command() {
                self.run_command(piece.text)?;
            } else if !self.outputs.records() && !only.suits(self.outputs.current()) {
                continue;
            } else if !needs.iter().all(|&need| features.contains(need)) {
                unmet.extend(needs);
            } else {
                has_run |= !needs.is_empty();
                let options = StatementOptions {
                    is_section: true,
                    only,
                    is_prose: piece.comment.contains(&"Layout: prose"),
                    ..StatementOptions::of(&piece)?
                };
                sections.push((piece, options));
            }
        }
        let queries: Vec<_> = sections.iter().map(|(piece, _)| piece.text).collect();
        let (mut ahead, mut has_rows) = (self.run_ahead(&queries)?.into_iter().flatten(), false);
        for (piece, options) in sections {
            let outcome = self.run_planned(piece.text, options, ahead.next());
            has_rows |=
                outcome.map_err(|error| located(error, report.text, Some(report.name), &piece))?;
        }
        if !has_rows {
            let (name, doc) = (report.name, report.doc());
            let note = format!("The report {name} has nothing to show for these traces. {doc}");
            self.outputs.tell([Notice::note(note)]);
            self.outputs.tell(self.session.hint_for(if has_run { &[] } else { &unmet }));
        }
        Ok(())
    }

    /// Decodes the traces that have not been decoded yet.
    pub(super) fn features_of_all_traces(&mut self) -> Result<Features> {
        let (session, run) = (self.session, self.session.engine.new_run());
        let own_run = Arc::clone(&run);
        let read_all =
            session.on_engine("", |engine| async move { engine.read_all(&own_run).await });
        let outcome = self.wait(&run, read_all);
        self.conclude(&run, outcome)?;
        Ok(session.engine.attached.features().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::library::need_words;

    #[test]
    fn every_need_of_a_report_is_known() {
        for piece in Report::all().iter().flat_map(|report| script::split(report.text)) {
            let words: Vec<_> = need_words(&piece.comment).collect();
            assert_eq!(needs_in(&piece.comment).len(), words.len(), "{words:?}");
        }
    }
}
