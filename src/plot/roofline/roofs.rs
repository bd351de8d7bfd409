//! The ceilings over a roofline's points: which apply, and their lines and labels.

use std::collections::{BTreeMap, BTreeSet};

use datafusion::arrow::array::RecordBatch;
use foldhash::HashSet;

use crate::error::Result;
use crate::output::text::shortened;
use crate::plot::axes::Frame;
use crate::plot::columns::PlotTable;
use crate::plot::labels::Placer;
use crate::plot::palette::level_colour;
use crate::plot::scene::{CELL, Colour, LINE, Point, Scene, Shape};
use crate::plot::units::brief;

pub(crate) const QUERY: &str = "
    SELECT c.trace_id, t.label, c.level, c.pipe, c.dtype, coalesce(c.gb_per_s, c.tflops_per_s) AS peak,
      strpos(listed, ',' || c.pipe || ':' || c.dtype || ',') > 0 OR strpos(listed, ',' || c.dtype || ',') > 0
        AND c.pipe = min(c.pipe) OVER (PARTITION BY c.trace_id, c.dtype) AS is_listed
    FROM builtin._roof CROSS JOIN ceilings c LEFT JOIN builtin.traces t ON c.trace_id = t.trace_id
    ORDER BY c.trace_id, peak DESC, c.level, c.pipe, c.dtype";

const MOST_DEVICES: usize = 4;

/// The trace, memory level, pipe and type of a ceiling or a point, by which the two are matched.
/// `None` matches anything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Subject {
    pub trace_id: Option<String>,
    pub label: Option<String>,
    pub level: Option<String>,
    pipe: Option<String>,
    pub dtype: Option<String>,
}

fn agree(a: &Option<String>, b: &Option<String>) -> bool {
    a.is_none() || b.is_none() || a == b
}

impl Subject {
    pub fn of(table: &PlotTable<'_>, row: usize) -> Self {
        let [trace_id, label, level, pipe, dtype] =
            ["trace_id", "label", "level", "pipe", "dtype"].map(|name| table.get(name)?.text(row));
        Self { trace_id, label, level, pipe, dtype }
    }

    pub fn is_integer(&self) -> bool {
        self.dtype.as_ref().is_some_and(|dtype| dtype.trim_start_matches('u').starts_with("int"))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Ceiling {
    subject: Subject,
    /// GB/s for a level of memory, else TFLOP/s.
    peak: f64,
    /// Whether `--roof` names it.
    is_listed: bool,
}

impl Ceiling {
    /// Reads the ceilings from the result of [`QUERY`].
    pub fn all_in(rows: &RecordBatch) -> Result<Vec<Self>> {
        let table = PlotTable::new(rows)?;
        let peaks = table.get("peak").map(|peak| peak.numbers()).transpose()?.unwrap_or_default();
        let ceilings = peaks.into_iter().enumerate().filter_map(|(row, peak)| {
            let is_listed = table.get("is_listed").and_then(|column| column.text(row));
            Some(Self {
                subject: Subject::of(&table, row),
                peak: peak.filter(|&peak| peak > 0.0)?,
                is_listed: is_listed.as_deref() == Some("true"),
            })
        });
        Ok(ceilings.collect())
    }

    fn is_slope(&self) -> bool {
        self.subject.level.is_some()
    }

    /// The logarithm of the ceiling's TFLOP/s; for a memory slope, at an intensity of 1.
    fn height(&self) -> f64 {
        self.peak.log10() - if self.is_slope() { 3.0 } else { 0.0 }
    }

    fn identity(&self) -> ([&Option<String>; 3], f64) {
        ([&self.subject.level, &self.subject.pipe, &self.subject.dtype], self.peak)
    }

    fn covers(&self, point: &Subject) -> bool {
        let own = &self.subject;
        agree(&own.level, &point.level)
            && agree(&own.pipe, &point.pipe)
            && agree(&own.dtype, &point.dtype)
    }
}

/// One drawn line, sloped for memory or flat for compute, shared by all ceilings of its height.
struct RoofLine {
    height: f64,
    label: String,
    /// That of a slope's level.
    colour: Option<Colour>,
}

/// The lines for a group of traces that have the same ceilings.
struct DeviceRoofs {
    name: String,
    /// `slopes` and `flats` are each sorted from the highest down.
    slopes: Vec<RoofLine>,
    flats: Vec<RoofLine>,
}

pub(super) struct Roofs {
    devices: Vec<DeviceRoofs>,
    /// Whether the points are not all under the same ceilings.
    pub are_mixed: bool,
    /// The classes of work and the levels that have points, but no peak among those of their device.
    roofless: BTreeSet<String>,
}

impl Roofs {
    pub fn over(points: &HashSet<Subject>, ceilings: &[Ceiling]) -> Self {
        // A query may have made up its own labels, which then name no trace.
        let labels: HashSet<_> = ceilings.iter().map(|ceiling| &ceiling.subject.label).collect();
        let is_of = |point: &Subject, trace: &Subject| match point.trace_id {
            Some(_) => agree(&point.trace_id, &trace.trace_id),
            None => !labels.contains(&point.label) || agree(&point.label, &trace.label),
        };
        let mut groups: Vec<(&[Ceiling], Vec<&Subject>, HashSet<&Subject>)> = Vec::new();
        for peaks in ceilings.chunk_by(|a, b| a.subject.trace_id == b.subject.trace_id) {
            let trace = &peaks[0].subject;
            let own: HashSet<_> = points.iter().filter(|point| is_of(point, trace)).collect();
            let is_same = |other: &[Ceiling]| {
                other.iter().map(Ceiling::identity).eq(peaks.iter().map(Ceiling::identity))
            };
            match groups.iter_mut().find(|group| is_same(group.0)) {
                _ if own.is_empty() && !points.is_empty() => {}
                Some(group) => {
                    group.1.push(trace);
                    group.2.extend(own);
                }
                None => groups.push((peaks, vec![trace], own)),
            }
        }
        let are_mixed = groups.len() > 1 || groups.iter().any(|group| group.2.len() < points.len());
        let devices = groups.iter().map(|(peaks, traces, points)| {
            let name = if are_mixed { device_name(traces) } else { String::new() };
            let roofs = |is_slope: bool| {
                let all = peaks.iter().filter(|peak| peak.is_slope() == is_slope);
                let is_used = |peak: &&Ceiling| {
                    peak.is_listed || points.iter().any(|point| peak.covers(point))
                };
                let used: Vec<_> = all.clone().filter(is_used).collect();
                // Points are never shown under the flat roof of another type alone.
                let shows_all = used.is_empty() && (is_slope || points.is_empty());
                merged(&if shows_all { all.collect() } else { used }, &name)
            };
            DeviceRoofs { slopes: roofs(true), flats: roofs(false), name }
        });
        let roofless = groups.iter().flat_map(|(peaks, _, points)| {
            let lacks = |point: &Subject, is_slope: bool| {
                !peaks.iter().any(|peak| peak.is_slope() == is_slope && peak.covers(point))
            };
            points.iter().flat_map(move |point| {
                let class = point.dtype.as_ref().filter(|_| lacks(point, false));
                let pipe = point.pipe.as_deref().unwrap_or_default();
                let class = class.map(|dtype| format!("{pipe} {dtype}").trim_start().to_owned());
                class.into_iter().chain(point.level.clone().filter(|_| lacks(point, true)))
            })
        });
        Self { devices: devices.collect(), are_mixed, roofless: roofless.collect() }
    }

    fn shown(&self) -> &[DeviceRoofs] {
        &self.devices[..self.devices.len().min(MOST_DEVICES)]
    }

    pub fn is_empty(&self) -> bool {
        self.devices.is_empty()
    }

    /// The points where slopes meet flat roofs, which the axes must reach. A line that meets no
    /// other gives its point at intensity 1.
    pub fn corners(&self) -> Vec<Point> {
        let mut corners = Vec::new();
        for DeviceRoofs { slopes, flats, .. } in self.shown() {
            for flat in flats {
                corners
                    .extend(slopes.iter().map(|slope| (flat.height - slope.height, flat.height)));
            }
            if slopes.is_empty() || flats.is_empty() {
                corners.extend(slopes.iter().chain(flats).map(|roof| (0.0, roof.height)));
            }
        }
        corners
    }

    pub fn draw(&self, scene: &mut Scene, frame: &Frame, placer: &mut Placer) {
        for (index, device) in self.shown().iter().enumerate() {
            for (roof, ends) in device.lines(frame) {
                let path = Shape::Path { points: ends.to_vec(), is_dashed: false };
                scene.add_with_tip(
                    path,
                    roof.colour.unwrap_or(colour_of(index)),
                    vec![roof.label.clone()],
                );
                placer.avoid_line(scene.medium, ends[0], ends[1]);
            }
            if let Some((label, ends)) = device.ridge(frame) {
                let path = Shape::Path { points: ends.to_vec(), is_dashed: true };
                scene.add_with_tip(path, Colour::Grey, vec![label]);
                placer.avoid_line(scene.medium, ends[0], ends[1]);
            }
        }
    }

    /// Labels the lines and ridges. Returns notes on the labels and devices that found no room.
    pub fn label(&self, scene: &mut Scene, frame: &Frame, placer: &mut Placer) -> Vec<String> {
        let (medium, mut unplaced) = (scene.medium, Vec::new());
        for (index, device) in self.shown().iter().enumerate() {
            let lines: Vec<_> = device.lines(frame).collect();
            for &(roof, [from, to]) in &lines {
                let (length, width) =
                    ((to.0 - from.0).hypot(to.1 - from.1), medium.measure(&roof.label));
                let angle = (to.1 - from.1).atan2(to.0 - from.0);
                let (sin, cos) = angle.sin_cos();
                let mut distances: Vec<_> =
                    (1..(length / CELL) as usize).map(|step| step as f64 * CELL).collect();
                if angle == 0.0 {
                    distances.retain(|distance| distance + width < length);
                    distances.reverse();
                    // A label that is longer than its roof overhangs on the left.
                    distances.push(length - width - CELL);
                }
                // The distance to the nearest parallel line, above for a `side` of 1.
                let room = |side: f64| {
                    let parallel = lines
                        .iter()
                        .filter(|(_, [start, end])| (start.1 == end.1) == (angle == 0.0));
                    let gaps = parallel.map(|(_, [start, _])| {
                        side * ((start.0 - from.0) * sin - (start.1 - from.1) * cos)
                    });
                    gaps.filter(|&gap| gap > 0.5).fold(LINE, f64::min)
                };
                let is_crowded = room(1.0) < room(-1.0);
                let sides = if is_crowded { [10.0, -10.0] } else { [-10.0, 10.0] };
                // On a terminal a label interrupts its line.
                let starts: Vec<_> = (medium.pick(sides, [0.0, -LINE]).iter())
                    .flat_map(|down| distances.iter().map(move |along| (along, down)))
                    .map(|(along, down)| {
                        (from.0 + along * cos - down * sin, from.1 + along * sin + down * cos)
                    })
                    .collect();
                if !placer.place(
                    scene,
                    &roof.label,
                    roof.colour.unwrap_or(colour_of(index)),
                    medium.pick(angle, 0.0),
                    &starts,
                ) {
                    unplaced.push(roof.label.clone());
                }
            }
            if let Some((label, [_, (x, bottom)])) = device.ridge(frame) {
                let sides = [x + CELL, x - CELL - medium.measure(&label)];
                let starts: Vec<_> = (0..8)
                    .flat_map(|line| sides.map(|x| (x, bottom - 9.0 - f64::from(line) * LINE)))
                    .collect();
                if !placer.place(scene, &label, Colour::Grey, 0.0, &starts) {
                    unplaced.push(label);
                }
            }
        }
        let hidden: Vec<_> =
            self.devices.iter().skip(MOST_DEVICES).map(|d| d.name.as_str()).collect();
        let roofless: Vec<_> = self.roofless.iter().map(String::as_str).collect();
        let remarks = [
            (!roofless.is_empty()).then(|| {
                format!(
                    "No peak is known for {}: do not read those points against the lines of others.",
                    roofless.join(", ")
                )
            }),
            (!unplaced.is_empty()).then(|| format!("No room to label {}.", unplaced.join("; "))),
            (!hidden.is_empty())
                .then(|| format!("No room for the roofs of {}.", hidden.join("; "))),
        ];
        remarks.into_iter().flatten().collect()
    }
}

impl DeviceRoofs {
    /// The ends of each line. A slope ends at the highest flat roof, and a flat roof starts at the
    /// highest slope.
    fn lines<'a>(&'a self, frame: &'a Frame) -> impl Iterator<Item = (&'a RoofLine, [Point; 2])> {
        let (x, y) = (&frame.x, &frame.y);
        let top = self.flats.first().map_or(y.high, |flat| flat.height);
        let slopes = self.slopes.iter().map(move |slope| {
            let ends = [x.low.max(y.low - slope.height), x.high.min(top - slope.height)];
            (slope, ends.map(|x| frame.place((x, x + slope.height))))
        });
        let flats = self.flats.iter().map(move |flat| {
            let start = self.slopes.first().map_or(x.low, |slope| flat.height - slope.height);
            (flat, [start, x.high].map(|x| frame.place((x, flat.height))))
        });
        flats.chain(slopes)
    }

    /// The label of the point where the slowest memory meets the highest flat roof, and the line
    /// from that point down to the x axis.
    fn ridge(&self, frame: &Frame) -> Option<(String, [Point; 2])> {
        let (flat, slope) = (self.flats.first()?, self.slopes.last()?);
        let x = flat.height - slope.height;
        let label = prefixed(&self.name, format!("ridge {}", brief(10_f64.powf(x))));
        Some((label, [flat.height, frame.y.low].map(|y| frame.place((x, y)))))
    }
}

fn prefixed(device: &str, label: String) -> String {
    if device.is_empty() { label } else { format!("{device}: {label}") }
}

fn device_name(traces: &[&Subject]) -> String {
    let numbered = || traces[0].trace_id.as_ref().map(|id| format!("trace {id}"));
    let first = traces[0].label.clone().or_else(numbered).unwrap_or_default();
    let first = shortened(&first, 24);
    if traces.len() > 1 { format!("{first} +{}", traces.len() - 1) } else { first.into() }
}

/// Makes one line for the ceilings of each height. `ceilings` must be sorted from the highest down.
fn merged(ceilings: &[&Ceiling], device: &str) -> Vec<RoofLine> {
    let roof = |same: &[&Ceiling]| {
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for Ceiling { subject, .. } in same {
            let level = subject.level.as_ref().map(|level| level.to_uppercase());
            names.entry(subject.pipe.clone()).or_default().extend(level.or(subject.dtype.clone()));
        }
        let names: Vec<_> = (names.into_iter())
            .map(|(pipe, names)| format!("{} {}", pipe.unwrap_or_default(), names.join("/")))
            .collect();
        let unit = match same[0].is_slope() {
            true => "GB/s",
            false if same.iter().all(|ceiling| ceiling.subject.is_integer()) => "TOP/s",
            false => "TFLOP/s",
        };
        let label = format!("{} {} {unit}", names.join(", ").trim(), brief(same[0].peak));
        let colour = same[0].subject.level.as_deref().and_then(level_colour);
        RoofLine { height: same[0].height(), label: prefixed(device, label), colour }
    };
    ceilings.chunk_by(|a, b| a.peak == b.peak).map(roof).collect()
}

/// Colours belong to the points and the levels; the labels tell devices apart.
fn colour_of(device: usize) -> Colour {
    if device == 0 { Colour::Ink } else { Colour::Grey }
}
