//! The rows of a roofline as points.

use super::roofs::Subject;
use crate::error::Result;
use crate::plot::columns::PlotTable;
use crate::plot::scene::Point;
use crate::plot::units::{Unit, brief};

pub(super) struct RooflinePoint {
    /// Its place in the result, which stays when other points are left out.
    pub row: usize,
    pub name: String,
    pub subject: Subject,
    pub variant: Option<String>,
    pub params: Option<String>,
    /// Orders the points as the traces have them, whatever the order of the rows.
    pub order: (Option<i64>, Option<i64>, usize),
    pub intensity: f64,
    pub rate: f64,
    /// The logarithms of `intensity` and `rate`.
    pub logs: Point,
    pub dur: Option<f64>,
    pub bound: Option<String>,
    /// Whether its source knows no level but `hbm`.
    pub has_one_level: bool,
    /// Whether there are several labels, and this point has that of the base.
    pub is_base: bool,
    /// The `row` of the base's point that it pairs with.
    pub partner: Option<usize>,
}

pub(super) struct Points {
    pub all: Vec<RooflinePoint>,
    /// The rows that have no place on logarithmic axes. A level at which a kernel moves no bytes is
    /// no loss, and does not count.
    pub undrawable: usize,
}

impl Points {
    pub fn of(table: &PlotTable<'_>) -> Result<Self> {
        let required = |name| table.get(name).map_or(Ok(Vec::new()), |column| column.numbers());
        let optional = |name: &str| table.numbers().find(|it| it.name.eq_ignore_ascii_case(name));
        let numbers = |name| optional(name).map_or(Ok(Vec::new()), |column| column.numbers());
        let ids = |name| optional(name).map_or(Ok(Vec::new()), |column| column.integers(1));
        let (durs, bytes, bandwidths) = (numbers("dur")?, numbers("bytes")?, numbers("gb_per_s")?);
        let (trace_ids, ids) = (ids("trace_id")?, ids("id")?);
        let mut points = Self { all: Vec::new(), undrawable: 0 };
        let values = required("intensity")?.into_iter().zip(required("tflops_per_s")?);
        for (row, (intensity, rate)) in values.enumerate() {
            let number = |column: &[Option<f64>]| column.get(row).copied().flatten();
            let id = |column: &[Option<i64>]| column.get(row).copied().flatten();
            let text = |name| table.get(name)?.text(row);
            let Some((intensity, rate)) = intensity.zip(rate).filter(|&(x, y)| x > 0.0 && y > 0.0)
            else {
                let is_idle_level = number(&bytes).or(number(&bandwidths)) == Some(0.0);
                points.undrawable += usize::from(!is_idle_level);
                continue;
            };
            points.all.push(RooflinePoint {
                row,
                name: text("name").unwrap_or_else(|| "NULL".into()),
                subject: Subject::of(table, row),
                variant: text("variant"),
                params: text("params"),
                order: (id(&trace_ids), id(&ids), row),
                intensity,
                rate,
                logs: (intensity.log10(), rate.log10()),
                dur: number(&durs).filter(|&dur| dur > 0.0),
                bound: text("bound"),
                has_one_level: text("source").is_some_and(|source| source != "counters"),
                is_base: false,
                partner: None,
            });
        }
        Ok(points)
    }
}

impl RooflinePoint {
    /// Its label, variant and level.
    pub fn series(&self) -> String {
        let parts = [&self.subject.label, &self.variant, &self.subject.level];
        parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(", ")
    }

    pub fn tip(&self) -> Vec<String> {
        let work = if self.subject.is_integer() { "OP" } else { "FLOP" };
        let (rate, intensity) = (brief(self.rate), brief(self.intensity));
        let mut tip = vec![self.name.clone(), self.series()];
        tip.push(format!("{rate} T{work}/s at {intensity} {work} per byte"));
        let dur = self.dur.map(|dur| Unit::Nanoseconds.show(dur));
        let details = [
            ("params", &self.params),
            ("dtype", &self.subject.dtype),
            ("bound", &self.bound),
            ("dur", &dur),
        ];
        tip.extend(
            details.iter().filter_map(|(name, it)| Some(format!("{name}: {}", it.as_ref()?))),
        );
        tip
    }
}
