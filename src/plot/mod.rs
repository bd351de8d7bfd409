//! Plots of a result. Each kind lays out a [`Scene`], and each back end draws any scene.
//!
//! The layout is our own because one plot must serve both a terminal's grid of characters and an
//! SVG page with tooltips. A plotting crate such as `plotters` lays out for pixels alone, and has
//! no roofline with placed labels, timeline or flame graph.

mod axes;
mod bar;
mod clock;
mod columns;
mod flame;
mod font;
mod image;
mod labels;
mod legend;
mod line;
mod palette;
mod roofline;
mod scale;
mod scene;
mod svg;
mod terminal;
#[cfg(test)]
mod tests;
mod timeline;
mod units;

use datafusion::arrow::array::RecordBatch;
use strum::{Display, EnumString, VariantArray};

use crate::error::{Error, Result};
use columns::PlotTable;
pub(crate) use columns::TraceNames;
pub(crate) use image::ImageFormat;
pub(crate) use roofline::{
    CEILINGS, Ceiling, DEFAULT_QUERY as DEFAULT_ROOFLINE, suits as suits_roofline,
};
pub(crate) use scene::{Medium, Scene};

/// A way to draw the result of a query. Parses from its name in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = unknown_plot)]
#[non_exhaustive]
pub enum PlotKind {
    /// Each row's `tflops_per_s` against its `intensity`, under the ceilings of the device.
    Roofline,
    /// A bar for each row and each column of numbers.
    Bar,
    /// Columns of numbers against `ts`, or against another column of numbers.
    Line,
    /// Slices of `ts` and `dur`, in a lane for each stream, thread or worker.
    Timeline,
    /// A flame graph of stacks, or of rows that name their parent.
    Flame,
}

/// What a plot knows beyond its rows.
#[derive(Clone, Default)]
pub(crate) struct Surroundings {
    pub ceilings: Vec<Ceiling>,
    /// The `trace_id`, as text, and the device of each trace that has one.
    pub devices: Vec<(String, String)>,
    pub trace_names: TraceNames,
}

fn unknown_plot(name: &str) -> Error {
    let names: Vec<_> = PlotKind::ALL.iter().map(PlotKind::to_string).collect();
    Error::new(format!("there is no plot {name}"))
        .advise(format!("the plots are {}", names.join(", ")))
}

impl PlotKind {
    /// Every kind of plot.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// Lays out `rows` as this kind of plot, under its default title.
    pub(crate) fn lay_out(
        self,
        rows: &RecordBatch,
        around: &Surroundings,
        medium: Medium,
    ) -> Result<Scene> {
        let (table, mut scene) = (PlotTable::new(rows)?, Scene::new(medium));
        scene.title = match self {
            Self::Roofline => roofline::lay_out(&table, around, &mut scene),
            Self::Bar => bar::lay_out(&table, &mut scene),
            Self::Line => line::lay_out(&table, &mut scene),
            Self::Timeline => timeline::lay_out(&table, &around.trace_names, &mut scene),
            Self::Flame => flame::lay_out(&table, &mut scene),
        }?;
        if scene.marks.is_empty() {
            scene.note("Nothing to draw.");
        }
        Ok(scene)
    }
}
