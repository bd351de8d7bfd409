//! A result as a plot.

use std::fmt;
use std::io::Write;
use std::path::Path;

use datafusion::arrow::array::RecordBatch;

use super::rows::first;
use super::{Rows, Sink};
use crate::engine::{Parameters, Sequel};
use crate::error::{Error, Result, write_error};
use crate::output::text::counted;
use crate::output::{Destination, Output, OutputFormat, PageTitle};
use crate::plan::Delivery;
use crate::plot::{self, Ceiling, ImageFormat, Medium, PlotKind, Scene, Surroundings};
use crate::sources::ceilings::ChosenDevice;
use crate::sources::{ProtectedPaths, Run, TraceFile};

/// A plot holds all its rows at once, outside the memory limit.
const MOST_ROWS: usize = 2_000_000;

/// The rows of a plot, which are laid out anew for each medium. Each method fails if the rows lack a
/// column that this kind of plot needs.
#[derive(Clone)]
pub struct Plot {
    kind: PlotKind,
    rows: RecordBatch,
    /// Whether the query had more than `MOST_ROWS` rows.
    is_cut: bool,
    around: Surroundings,
    /// `None` for the default of its kind.
    title: Option<String>,
    page_title: PageTitle,
    protected: ProtectedPaths,
}

impl fmt::Debug for Plot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plot").field("kind", &self.kind).finish_non_exhaustive()
    }
}

impl Plot {
    pub(super) async fn read(kind: PlotKind, mut rows: Rows) -> Result<Self> {
        let batches = rows.at_least(MOST_ROWS + 1).await?;
        Self::of(kind, &mut rows, &batches).await
    }

    /// `batches` are those that `rows` gave.
    pub(super) async fn of(
        kind: PlotKind,
        rows: &mut Rows,
        batches: &[RecordBatch],
    ) -> Result<Self> {
        let batch = first(&rows.schema(), batches, MOST_ROWS)?;
        let is_cut = batches.iter().map(RecordBatch::num_rows).sum::<usize>() > MOST_ROWS;
        let session = rows.statement.session.clone();
        let mut ceilings = Vec::new();
        if kind == PlotKind::Roofline && plot::suits_roofline(batch.schema_ref()) {
            let run = Run::new(&session.engine.store, rows.run.notices.clone()).into();
            let peaks = async {
                let parameters = Parameters::new();
                let query = session.prepare(plot::CEILINGS, &parameters, &run, Default::default());
                let mut peaks =
                    query.await?.start(run, Sequel::Statements, Delivery::Collected).await?;
                first(&peaks.schema(), &peaks.at_least(MOST_ROWS).await?, MOST_ROWS)
            };
            ceilings = Ceiling::all_in(&peaks.await.map_err(Error::without_place)?)?;
        }
        let protected = session.engine.store.protected.clone();
        let traces = session.engine.attached.traces();
        let trace_names = traces.iter().filter_map(|file| name_of(file)).collect();
        let chosen = match &rows.run.ceilings.device {
            Some(device @ ChosenDevice::Peaks { .. }) => Some(device.to_string()),
            _ => None,
        };
        let device_of = |file: &TraceFile| {
            let device = file.summary().and_then(|summary| summary.info.device.clone());
            Some((file.trace_id?.to_string(), device.or(chosen.clone())?))
        };
        let devices = traces.iter().filter_map(|file| device_of(file)).collect();
        let around = Surroundings { ceilings, devices, trace_names };
        let page_title = PageTitle {
            first_label: session.engine.attached.first_label(),
            ..PageTitle::default()
        };
        Ok(Self { kind, rows: batch, is_cut, around, title: None, page_title, protected })
    }

    /// As `--title`: the text above the plot, in place of one made from its columns.
    #[must_use]
    pub fn with_title(mut self, title: impl Into<String>) -> Self {
        self.title = Some(title.into());
        self.page_title.chosen = self.title.clone();
        self
    }

    /// The title, unless [`Self::with_title`] gives another.
    pub(super) fn headed(self, heading: Option<&str>) -> Self {
        Self { title: heading.map(String::from), ..self }
    }

    /// Writes it below `heading`, which it then does not repeat as its title.
    pub(super) fn write(
        &self,
        output: &mut Output,
        heading: Option<&str>,
        medium: Medium,
    ) -> Result<()> {
        let mut scene = self.lay_out(medium)?;
        scene.shows_title = heading != Some(&scene.title);
        output.page_title = self.page_title.clone();
        output.page_title.heading = Some(scene.title.clone());
        let figure = if medium == Medium::Page { scene.to_svg() } else { scene.to_characters() };
        output.write_figure(heading, &figure)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.num_rows() == 0
    }

    /// An image that needs no other file.
    pub fn to_svg(&self) -> Result<String, Error> {
        Ok(self.lay_out(Medium::Page)?.to_svg())
    }

    /// Characters for a terminal of that many columns.
    pub fn to_text(&self, columns: usize, has_colour: bool) -> Result<String, Error> {
        Ok(self.lay_out(Medium::Terminal { columns, has_colour })?.to_characters())
    }

    /// Writes a `.svg`, `.png`, `.pdf` or `.html` file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let mut file = PlotFile::create(path.as_ref(), &self.protected)?;
        file.add(None, self)?;
        file.finish()
    }

    fn lay_out(&self, medium: Medium) -> Result<Scene> {
        let mut scene = self.kind.lay_out(&self.rows, &self.around, medium)?;
        scene.title = self.title.clone().unwrap_or(scene.title);
        if self.is_cut {
            scene.note(&format!("Only the first {} are drawn.", counted(MOST_ROWS, "row")));
        }
        Ok(scene)
    }
}

/// An entry of [`Surroundings::trace_names`].
fn name_of(file: &TraceFile) -> Option<(String, String)> {
    let rank = file.summary().and_then(|summary| summary.info.rank);
    let parts = [file.label.clone(), rank.map(|rank| format!("rank {rank}"))];
    let name = parts.into_iter().flatten().reduce(|label, rank| format!("{label}, {rank}"))?;
    Some((file.trace_id?.to_string(), name))
}

/// A file for plots alone.
pub(super) enum PlotFile {
    Image { format: ImageFormat, destination: Destination, is_empty: bool },
    Page(Output),
}

impl PlotFile {
    pub fn create(path: &Path, protected: &ProtectedPaths) -> Result<Self> {
        match (ImageFormat::of_file(path), OutputFormat::of_file(path)) {
            (Some(format), _) => Destination::file(path, protected)
                .map(|destination| Self::Image { format, destination, is_empty: true }),
            (_, Some(html @ OutputFormat::Html)) => {
                Output::file(path, html, protected).map(Self::Page)
            }
            _ => Err(Error::usage(format!("{}: no plot has this extension", path.display()))
                .advise("name a .svg, .png, .pdf or .html file")),
        }
    }

    pub fn add(&mut self, title: Option<&str>, plot: &Plot) -> Result<()> {
        match self {
            Self::Image { is_empty: false, .. } => {
                Err(Error::output("an image holds one plot, and this is the second")
                    .advise("write .html, or give each its own file with .plot KIND FILE"))
            }
            Self::Image { format, destination, is_empty } => {
                let image = plot.lay_out(Medium::Page)?.to_image(*format)?;
                *is_empty = false;
                destination.write_all(&image).map_err(write_error)
            }
            Self::Page(output) => output.plot(title, plot),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Image { is_empty: true, .. } => {
                Err(Error::output("no query gave a result to plot"))
            }
            Self::Image { destination, .. } => destination.finish().map(drop),
            Self::Page(output) => output.finish().map(drop),
        }
    }
}

/// Rows in a file that is named like an image would only puzzle whoever opens it.
pub(super) fn refuse_image(path: &Path) -> Result<()> {
    ImageFormat::of_file(path).map_or(Ok(()), |_| {
        Err(Error::usage(format!("{}: an image holds a plot, not rows", path.display()))
            .advise("draw one with --plot KIND, or .plot KIND FILE"))
    })
}
