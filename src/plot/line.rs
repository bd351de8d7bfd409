//! Lines: a panel per counter or unit, and in it a line per series.

use std::collections::BTreeMap;

use super::axes::Frame;
use super::clock::Clock;
use super::columns::{NamedGroups, PlotColumn, PlotTable};
use super::legend::{LegendEntry, Sample, legend};
use super::scale::{Scale, extent};
use super::scene::{Colour, MARKER_RADIUS, Point, Scene, Shape, Symbol};
use super::units::Unit;
use crate::error::Result;
use crate::output::text::counted;

/// A line with more points than this has a marker on only some points.
const MOST_MARKERS: usize = 40;

struct LinePanel {
    title: String,
    unit: Unit,
    /// The indices of the y columns whose value holds until the next point.
    held: Vec<usize>,
    /// Each line's name and points, keyed by the index of its y column and its group of rows.
    lines: BTreeMap<(usize, usize), (String, Vec<Point>)>,
}

/// Returns the default title.
pub(super) fn lay_out(table: &PlotTable<'_>, scene: &mut Scene) -> Result<String> {
    let lacks = || table.lacks("line", "ts or another column of numbers for x, and one more for y");
    // An id is x only where no other column could be.
    let amount = table.amounts().next().filter(|_| table.amounts().count() > 1);
    let id = || table.numbers().find(|column| column.is_id());
    let x = table.get("ts").or(amount).or_else(id).ok_or_else(lacks)?;
    let amounts: Vec<_> = table.amounts().filter(|column| !column.is(x)).collect();
    if amounts.is_empty() {
        return Err(lacks());
    }
    let (xs, clock) = match x.name {
        "ts" => times(table, x).map(|(xs, clock)| (xs, Some(clock)))?,
        _ => (x.numbers()?, None),
    };
    let (mut panels, missing) = panels(table, x, &xs, &amounts)?;
    let spare = panels.split_off(panels.len().min(scene.medium.pick(6, 3)));
    let mut crowded_out: usize = spare.iter().map(|panel| panel.lines.len()).sum();

    let points = panels.iter().flat_map(|panel| panel.lines.values()).flat_map(|line| &line.1);
    let range = extent(points.map(|point| point.0)).unwrap_or_default();
    let scale =
        Scale::linear(range, if clock.is_some() { "time" } else { x.name }, Unit::of(x.name));
    let height = (scene.medium.pick(24, 16) / panels.len().max(1)).max(scene.medium.pick(9, 6));
    let mut merged = 0;
    for panel in panels {
        crowded_out += panel.lines.len().saturating_sub(Colour::COUNT);
        merged += panel.draw(scene, scale.clone(), height);
    }
    clock.inspect(|clock| clock.explain(scene));
    scene.note_left_out(missing, "point", "NULL or not finite");
    scene.note_left_out(crowded_out, "line", "no room; choose with WHERE");
    if merged > 0 {
        scene.note(&format!("{} merged; peaks and dips are kept.", counted(merged, "point")));
    }
    let drawn: Vec<_> = amounts.iter().map(|column| column.name).collect();
    Ok(format!("{} over {}", drawn.join(", "), x.name))
}

/// An allocator's totals change only at its events.
fn is_level(column: &str) -> bool {
    ["allocated_bytes", "reserved_bytes"].contains(&column)
}

/// Adds the corner before each point.
fn stairs(points: &[Point]) -> Vec<Point> {
    let steps = points.windows(2).flat_map(|pair| [(pair[1].0, pair[0].1), pair[1]]);
    points.first().copied().into_iter().chain(steps).collect()
}

fn times(table: &PlotTable<'_>, ts: &PlotColumn<'_>) -> Result<(Vec<Option<f64>>, Clock)> {
    let times = ts.integers(1)?.into_iter().enumerate();
    let clock = Clock::new(table, times.clone().filter_map(|(row, ts)| Some((row, ts?, ts?))));
    Ok((times.map(|(row, ts)| Some(clock.since_origin(row, ts?))).collect(), clock))
}

/// Sorts the points into panels and lines. Also returns how many points lack a coordinate.
fn panels(
    table: &PlotTable<'_>,
    x: &PlotColumn<'_>,
    xs: &[Option<f64>],
    amounts: &[&PlotColumn<'_>],
) -> Result<(Vec<LinePanel>, usize)> {
    // A counter's unit is not recorded, so each counter gets a panel of its own.
    let counter = table.get("name").filter(|_| table.get("series").is_some());
    let counters = NamedGroups::by(counter.as_slice(), 0..table.row_count);
    let owners = table.all_of(&["trace_id", "rank", "pid", "device", "stream"]);
    let keys: Vec<_> = (table.texts().chain(owners.into_iter().filter(|column| column.is_id())))
        .filter(|key| !key.is(x) && !counter.is_some_and(|name| name.is(key)) && key.varies())
        .collect();
    let groups = NamedGroups::by(&keys, 0..table.row_count);
    let (mut panels, mut missing) = (BTreeMap::new(), 0);
    for (index, amount) in amounts.iter().enumerate() {
        let unit = Unit::of(amount.name);
        let shares_axis = |other: usize| {
            other == index || unit != Unit::Unknown && Unit::of(amounts[other].name) == unit
        };
        let peers: Vec<_> = (0..amounts.len()).filter(|&other| shares_axis(other)).collect();
        let peer_names: Vec<_> = peers.iter().map(|&peer| amounts[peer].name).collect();
        for (row, y) in amount.numbers()?.into_iter().enumerate() {
            let Some(point) = xs[row].zip(y) else {
                missing += 1;
                continue;
            };
            let panel = panels.entry((counters.of_row[row], peers[0])).or_insert_with(|| {
                let title = counter.map_or(peer_names.join(", "), |_| counters.name_of(row).into());
                let held = peers.iter().copied().filter(|&peer| is_level(amounts[peer].name));
                LinePanel { title, unit, held: held.collect(), lines: BTreeMap::new() }
            });
            let line = panel.lines.entry((index, groups.of_row[row])).or_insert_with(|| {
                let name = match groups.name_of(row) {
                    "" => amount.name.into(),
                    group if peers.len() == 1 => group.into(),
                    group => format!("{group}, {}", amount.name),
                };
                (name, Vec::new())
            });
            line.1.push(point);
        }
    }
    Ok((panels.into_values().collect(), missing))
}

impl LinePanel {
    /// Returns how many points were merged away.
    fn draw(self, scene: &mut Scene, x: Scale, height: usize) -> usize {
        let lines: Vec<_> = self.lines.into_iter().take(Colour::COUNT).collect();
        let ys = lines.iter().flat_map(|(_, line)| &line.1).map(|point| point.1);
        let y = Scale::linear(extent(ys.chain([0.0])).unwrap_or_default(), &self.title, self.unit);
        let frame = Frame::new(scene, x, y, height);
        let (mut entries, mut merged, is_alone) = (Vec::new(), 0, lines.len() == 1);
        for (index, ((column, _), (name, mut points))) in lines.into_iter().enumerate() {
            let (colour, symbol) = (Colour::nth(index), Symbol::nth(index, false));
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let kept = thinned(&points, &frame);
            merged += points.len() - kept.len();
            let path: Vec<_> = kept.iter().map(|&point| frame.place(point)).collect();
            let path = if self.held.contains(&column) { stairs(&path) } else { path };
            let path = Shape::Path { points: path, is_dashed: false };
            scene.add_with_tip(path, colour, vec![name.clone()]);
            let stride = if kept.len() > MOST_MARKERS { kept.len() / 8 } else { 1 };
            for &point in kept.iter().skip(index * stride / Colour::COUNT).step_by(stride) {
                let tip = format!("{} at {}", self.unit.show(point.1), frame.x.unit.show(point.0));
                let marker = Shape::Marker(frame.place(point), symbol, MARKER_RADIUS);
                scene.add_with_tip(marker, colour, vec![name.clone(), tip]);
            }
            if !is_alone || name != self.title && name != "value" {
                entries.push(LegendEntry { name, sample: Sample::Marker(symbol), colour });
            }
        }
        legend(scene, entries);
        merged
    }
}

/// Keeps the first, lowest, highest and last point of each column of pixels, which draw the same
/// line as all the points.
fn thinned(points: &[Point], frame: &Frame) -> Vec<Point> {
    let column = |point: &Point| frame.place(*point).0 as i64;
    let outline = |run: &[Point]| {
        let by_height = |a: &usize, b: &usize| run[*a].1.total_cmp(&run[*b].1);
        let extremes = [(0..run.len()).min_by(by_height), (0..run.len()).max_by(by_height)];
        let mut kept: Vec<_> = extremes.into_iter().flatten().chain([0, run.len() - 1]).collect();
        kept.sort_unstable();
        kept.dedup();
        kept.into_iter().map(|index| run[index]).collect::<Vec<_>>()
    };
    points.chunk_by(|a, b| column(a) == column(b)).flat_map(outline).collect()
}
