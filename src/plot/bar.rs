//! Bars: a row per name, and a panel per unit, since milliseconds and counts share no axis.

use super::axes::{across, after, bottom_axis, take_axis_lines};
use super::columns::{NamedGroups, PlotColumn, PlotTable};
use super::labels::short_names;
use super::legend::{LegendEntry, Sample, legend};
use super::palette;
use super::scale::{Scale, extent};
use super::scene::{Anchor, Area, CELL, Colour, LINE, Scene, Shape};
use super::units::{Unit, brief};
use crate::error::Result;

const LEAST_PANEL_WIDTH: f64 = 24.0 * CELL;
const PANEL_GAP: f64 = 3.0 * CELL;
/// The most series in one panel: a terminal without colour has only four fill patterns.
const MOST_SERIES: usize = 4;

/// How the names start of the columns that add up to a device's time, and the colour of each.
const PARTS: [(&str, Colour); 4] = [
    ("computation_", palette::COMPUTATION),
    ("exposed_comm_", palette::COMMUNICATION),
    ("exposed_memcpy_", palette::COPYING),
    ("idle_", Colour::Grey),
];

struct Series<'a> {
    name: &'a str,
    values: Vec<Option<f64>>,
    /// How uncertain each value is; empty if that is not known.
    noise: Vec<Option<f64>>,
}

impl<'a> Series<'a> {
    fn of(column: &PlotColumn<'a>) -> Result<Self> {
        Ok(Self { name: column.name, values: column.numbers()?, noise: Vec::new() })
    }

    fn noise(&self, row: usize) -> Option<f64> {
        self.noise.get(row).copied().flatten().filter(|&noise| noise > 0.0)
    }

    /// The ends of a row's whisker, or twice its value.
    fn reach(&self, row: usize) -> Option<[f64; 2]> {
        let (value, noise) = (self.values[row]?, self.noise(row).unwrap_or(0.0));
        Some([value - noise, value + noise].map(|end| end.clamp(f64::MIN, f64::MAX)))
    }
}

/// A row's name, the y coordinate of its top, and the colour of its kind or category.
type BarRow<'a> = (&'a str, f64, Option<Colour>);

struct BarPanel<'a> {
    unit: Unit,
    series: Vec<Series<'a>>,
}

/// Returns the default title.
pub(super) fn lay_out(table: &PlotTable<'_>, scene: &mut Scene) -> Result<String> {
    let lacks = || table.lacks("bar", "a column of names and a column of numbers");
    let parts = parts(table);
    let mut keys: Vec<_> = table.texts().chain(table.numbers().filter(|key| key.is_id())).collect();
    if parts.is_some() {
        // The views of device time have no names, and their rows go by whatever differs.
        keys.retain(|key| !["source", "is_first"].contains(&key.name));
        keys.extend(table.get("step"));
        keys.sort_by_cached_key(|key| !key.varies());
    }
    let name = match &parts {
        Some(_) => keys.first().copied(),
        None => table.texts().next(),
    };
    let name = name.or(table.numbers().next()).ok_or_else(lacks)?;
    let noise = table.get("noise_us").filter(|_| table.get("delta_us").is_some());
    let amounts: Vec<_> = (table.amounts())
        .filter(|column| !column.is(name) && !noise.is_some_and(|noise| noise.is(column)))
        .collect();
    if amounts.is_empty() {
        return Err(lacks());
    }
    if table.row_count == 0 {
        return Ok(name.name.into());
    }
    let most_panels = (scene.width * 0.7 / (LEAST_PANEL_WIDTH + PANEL_GAP)) as usize;
    let (mut panels, mut spare) = panels(parts.as_ref().unwrap_or(&amounts), most_panels.max(1))?;
    if let Some(parts) = &parts {
        let is_used = |name: &str| parts.iter().chain(&keys).any(|column| column.name == name);
        spare = amounts.iter().map(|column| column.name).filter(|name| !is_used(name)).collect();
    }
    for series in panels.iter_mut().flat_map(|panel| &mut panel.series) {
        if let Some(noise) = noise.filter(|_| series.name == "delta_us") {
            series.noise = noise.numbers()?;
        }
    }
    let most_series = panels.iter().map(|panel| panel.series.len()).max().unwrap_or(1);
    let bars_per_row = if parts.is_some() { 1 } else { most_series };
    let row_count = table.row_count.min(scene.medium.pick(60, 40) / bars_per_row);

    let sort = table.first_of(&["category", "kind"]);
    let sort = sort.filter(|_| most_series == 1 && scene.medium.has_colour());
    let own_colour =
        |row| Some(palette::own_colour(&sort?.text(row)?).unwrap_or(Colour::Series(6)));
    let names = names(&keys, name, row_count);
    let names: Vec<_> = (0..row_count).map(|row| names.name_of(row)).collect();
    let share = if panels.len() == 1 { 0.45 } else { 0.3 };
    let labels = short_names(scene.medium, &names, scene.width * share);
    let left = after(scene.medium.widest(&labels));
    let (top, mut rows) = (scene.height, Vec::new());
    for (row, (name, text)) in names.iter().zip(labels).enumerate() {
        let row_top = scene.take_lines(bars_per_row);
        scene.height += scene.medium.pick(4.0 * bars_per_row.min(3) as f64, 0.0);
        let y = row_top + LINE / 2.0 * scene.medium.pick(bars_per_row as f64, 1.0);
        let label = Shape::Text { at: (left - CELL, y), text, anchor: Anchor::End };
        scene.add_with_tip(label, Colour::Ink, vec![name.to_string()]);
        rows.push((*name, row_top, own_colour(row)));
    }
    let bottom = scene.height;
    take_axis_lines(scene);

    let pitch = ((scene.width - left + PANEL_GAP) / panels.len() as f64 / CELL).floor() * CELL;
    let mut entries = Vec::new();
    for (index, panel) in panels.iter().enumerate() {
        let left = left + index as f64 * pitch;
        let area = Area { left, top, right: left + pitch - PANEL_GAP, bottom };
        let colours = panel.series.iter().map(|series| {
            let colour = match parts {
                Some(_) => PARTS[entries.len()].1,
                None => Colour::Series(entries.len() % Colour::COUNT),
            };
            entries.push(LegendEntry { name: series.name.into(), sample: Sample::Bar, colour });
            colour
        });
        let colours: Vec<_> = colours.collect();
        match parts {
            Some(_) => panel.draw_stacked(scene, area, &rows, &colours),
            None => panel.draw(scene, area, &rows, &colours),
        }
    }
    if most_series > 1 {
        legend(scene, entries);
    }
    let values = panels.iter().flat_map(|panel| &panel.series).flat_map(|s| &s.values[..row_count]);
    let missing = values.filter(|value| value.is_none()).count();
    scene.note_left_out(missing, "value", "NULL or not finite");
    let reason = format!("only the first {row_count} fit");
    scene.note_left_out(table.row_count - row_count, "row", &reason);
    scene.note_left_out(spare.len(), "column", &spare.join(", "));
    let drawn: Vec<_> = panels.iter().flat_map(|panel| &panel.series).map(|it| it.name).collect();
    Ok(format!("{} by {}", drawn.join(", "), name.name))
}

/// The columns of [`PARTS`], if the result has them all in one unit.
fn parts<'t, 'a>(table: &'t PlotTable<'a>) -> Option<Vec<&'t PlotColumn<'a>>> {
    ["dur", "us", "ms", "pct"].into_iter().find_map(|unit| {
        PARTS.iter().map(|(start, _)| table.get(&format!("{start}{unit}"))).collect::<Option<_>>()
    })
}

/// Names each row by the column `first`. Where names repeat, adds the `keys` that tell the rows apart.
fn names<'a>(keys: &[&PlotColumn<'a>], first: &PlotColumn<'a>, row_count: usize) -> NamedGroups {
    let (mut columns, mut names) = (vec![first], NamedGroups::by(&[first], 0..row_count));
    for &column in keys {
        columns.push(column);
        match NamedGroups::by(&columns, 0..row_count) {
            finer if finer.names.len() > names.names.len() => names = finer,
            _ => columns.truncate(columns.len() - 1),
        }
    }
    names
}

/// Groups `columns` by unit into at most `most` panels. Also returns the names of the columns that
/// found no room.
fn panels<'a>(
    columns: &[&PlotColumn<'a>],
    most: usize,
) -> Result<(Vec<BarPanel<'a>>, Vec<&'a str>)> {
    let (mut panels, mut spare) = (Vec::<BarPanel<'a>>::new(), Vec::new());
    for column in columns {
        let unit = Unit::of(column.name);
        let series = Series::of(column)?;
        match panels.iter().position(|panel| panel.unit == unit && unit != Unit::Unknown) {
            Some(at) if panels[at].series.len() < MOST_SERIES => panels[at].series.push(series),
            None if panels.len() < most => panels.push(BarPanel { unit, series: vec![series] }),
            _ => spare.push(column.name),
        }
    }
    Ok((panels, spare))
}

impl BarPanel<'_> {
    fn draw(&self, scene: &mut Scene, area: Area, rows: &[BarRow<'_>], colours: &[Colour]) {
        let cells =
            || self.series.iter().flat_map(|series| (0..rows.len()).map(move |row| (series, row)));
        let ends = cells().filter_map(|(series, row)| series.reach(row)).flatten();
        let range = extent(ends.chain([0.0])).unwrap_or_default();
        let names: Vec<_> = self.series.iter().map(|series| series.name).collect();
        let scale = Scale::linear(range, &names.join(", "), self.unit);
        let (unit_size, _) = self.unit.multiple(range.1.max(-range.0));
        let label = |series: &Series<'_>, row: usize| {
            let noise = series.noise(row).map(|noise| format!(" ± {}", brief(noise / unit_size)));
            Some(brief(series.values[row]? / unit_size) + &noise.unwrap_or_default())
        };
        let labels: Vec<_> = cells().filter_map(|(series, row)| label(series, row)).collect();
        let area = frame(scene, area, &scale, &labels);
        let zero = across(area, &scale, 0.0);
        for (index, (series, &colour)) in self.series.iter().zip(colours).enumerate() {
            for (row, &(name, top, own_colour)) in rows.iter().enumerate() {
                let Some((value, reach)) = series.values[row].zip(series.reach(row)) else {
                    continue;
                };
                let end = across(area, &scale, value);
                let bar = Area::row(zero.min(end), zero.max(end), top + index as f64 * LINE);
                let tip = vec![name.into(), format!("{}: {}", series.name, self.unit.show(value))];
                scene.add_with_tip(Shape::Bar(bar), own_colour.unwrap_or(colour), tip);
                let [low, high] = reach.map(|end| across(area, &scale, end));
                if series.noise(row).is_some() {
                    scene.add(Shape::Whisker(Area::row(low, high, bar.top)), Colour::Ink);
                }
                let text = label(series, row).unwrap_or_default();
                write_after(scene, bar.right.max(high), bar.top, text);
            }
        }
    }

    /// One bar for each row, with the series end to end.
    fn draw_stacked(&self, scene: &mut Scene, area: Area, rows: &[BarRow<'_>], colours: &[Colour]) {
        let part = |series: &Series<'_>, row: usize| series.values[row].unwrap_or(0.0).max(0.0);
        let total = |row: usize| {
            self.series.iter().map(|series| part(series, row)).sum::<f64>().min(f64::MAX)
        };
        let range = extent((0..rows.len()).map(total).chain([0.0])).unwrap_or_default();
        let scale = Scale::linear(range, "time", self.unit);
        let (unit_size, _) = self.unit.multiple(range.1);
        let labels: Vec<_> = (0..rows.len()).map(|row| brief(total(row) / unit_size)).collect();
        let area = frame(scene, area, &scale, &labels);
        for (row, (&(name, top, _), label)) in rows.iter().zip(labels).enumerate() {
            let mut start = 0.0_f64;
            for (series, &colour) in self.series.iter().zip(colours) {
                let value = part(series, row);
                let end = (start + value).min(f64::MAX);
                let [left, right] = [start, end].map(|value| across(area, &scale, value));
                let tip = vec![name.into(), format!("{}: {}", series.name, self.unit.show(value))];
                if value > 0.0 {
                    scene.add_with_tip(Shape::Part(Area::row(left, right, top)), colour, tip);
                }
                start = end;
            }
            write_after(scene, across(area, &scale, start), top, label);
        }
    }
}

/// Draws the axis, and leaves room at the right for the widest of `labels`.
fn frame(scene: &mut Scene, area: Area, scale: &Scale, labels: &[String]) -> Area {
    let label_room = after(scene.medium.widest(labels));
    let area = Area { right: (area.right - label_room).max(area.left + CELL), ..area };
    bottom_axis(scene, area, scale);
    area
}

fn write_after(scene: &mut Scene, right: f64, top: f64, text: String) {
    let x = scene.medium.pick(right + 4.0, after(right));
    scene.text((x, top + LINE / 2.0), text, Anchor::Start);
}
