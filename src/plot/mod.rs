//! Plots of a result. Each kind lays out a [`Scene`], and each back end draws any scene.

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
mod roofline;
mod roofs;
mod scale;
mod scene;
mod svg;
mod terminal;
#[cfg(test)]
mod tests;
mod timeline;
mod units;

use clap::ValueEnum;
use datafusion::arrow::array::RecordBatch;

use crate::error::{Error, Result};
use columns::Table;
pub(crate) use image::ImageFormat;
pub(crate) use roofline::{DEFAULT_QUERY as DEFAULT_ROOFLINE, suits as suits_roofline};
pub(crate) use roofs::{Ceiling, QUERY as CEILINGS};
pub(crate) use scene::{Medium, Scene};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Kind {
    Roofline,
    Bar,
    Line,
    Timeline,
    Flame,
}

impl Kind {
    pub fn named(name: &str) -> Result<Self> {
        Self::from_str(name, true).map_err(|_| {
            let names: Vec<_> = Self::value_variants().iter().map(|kind| kind.name()).collect();
            Error::new(format!("there is no plot {name}"))
                .advise(format!("the plots are {}", names.join(", ")))
        })
    }

    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Only a roofline looks at `ceilings`.
    pub fn lay_out(
        self,
        rows: &RecordBatch,
        ceilings: &[Ceiling],
        medium: Medium,
    ) -> Result<Scene> {
        let (table, mut scene) = (Table::new(rows)?, Scene::new(medium));
        match self {
            Self::Roofline => roofline::lay_out(&table, ceilings, &mut scene),
            Self::Bar => bar::lay_out(&table, &mut scene),
            Self::Line => line::lay_out(&table, &mut scene),
            Self::Timeline => timeline::lay_out(&table, &mut scene),
            Self::Flame => flame::lay_out(&table, &mut scene),
        }?;
        if scene.marks.is_empty() {
            scene.note("Nothing to draw.");
        }
        Ok(scene)
    }
}
