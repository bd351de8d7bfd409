//! A timeline: a lane per stream, thread or worker, with overlapping slices stacked.

use std::cmp::Reverse;

use super::axes::{across, after, bottom_axis, take_axis_lines};
use super::clock::Clock;
use super::columns::{NamedGroups, PlotColumn, PlotTable, TraceNames};
use super::labels::short_name;
use super::legend::{LegendEntry, Sample, legend};
use super::palette;
use super::scale::{Scale, extent};
use super::scene::{Anchor, Area, CELL, Colour, LINE, Scene, Shape};
use super::units::Unit;
use crate::error::Result;
use crate::output::text::counted;

const MOST_DEPTH: usize = 32;
const MOST_BOXES: usize = 5000;
const NS_PER_MS: i64 = 1_000_000;

#[derive(Clone, Copy)]
struct Slice {
    /// The slice's row in the query's result.
    row: usize,
    start: i64,
    end: i64,
}

struct Lane {
    /// Its `trace_id`, and the part of its name that says which trace it is of.
    owner: String,
    name: String,
    /// The lane's lines, from the top. The slices of a line are in order and do not overlap.
    levels: Vec<Vec<Slice>>,
}

/// Returns the default title.
pub(super) fn lay_out(
    table: &PlotTable<'_>,
    trace_names: &TraceNames,
    scene: &mut Scene,
) -> Result<String> {
    let slices = slices(table)?;
    let (medium, valid) = (scene.medium, slices.len());
    let clock = Clock::new(table, slices.iter().map(|slice| (slice.row, slice.start, slice.end)));
    let lanes = fitted(lanes(table, trace_names, &slices), medium.pick(96, 36));
    let levels: Vec<_> = lanes.iter().flat_map(|lane| &lane.levels).collect();
    let drawn = || levels.iter().copied().flatten();
    let ends = drawn().map(|slice| clock.since_origin(slice.row, slice.end));
    if let Some((_, end)) = extent(ends) {
        let scale = Scale::linear((0.0, end), "time", Unit::Nanoseconds);
        let (area, tops) = label_lanes(scene, &lanes);
        bottom_axis(scene, area, &scale);
        let x = |slice: &Slice, time| across(area, &scale, clock.since_origin(slice.row, time));
        let sides = |slice: &Slice| (x(slice, slice.start), x(slice, slice.end));
        let styles = SliceStyles::new(table, drawn());
        let mut grain = medium.pick(1.0, CELL);
        while levels.iter().map(|level| runs(level, &sides, grain).count()).sum::<usize>()
            > MOST_BOXES
        {
            grain *= 2.0;
        }
        let mut merged = 0;
        for (level, top) in levels.iter().zip(tops) {
            for run in runs(level, &sides, grain) {
                let (first, last) = (&run[0], &run[run.len() - 1]);
                let longest = run.iter().max_by_key(|slice| slice.duration()).unwrap_or(first);
                let (left, right) = (sides(first).0, sides(last).1);
                let name = styles.names.name_of(longest.row);
                let (label, heading) = match run.len() {
                    1 => (short_name(medium, name, right - left - CELL), name.to_owned()),
                    count => {
                        merged += count;
                        (String::new(), format!("{}; longest: {name}", counted(count, "slice")))
                    }
                };
                let times = [
                    last.end.abs_diff(first.start) as f64,
                    clock.since_origin(first.row, first.start),
                ];
                let [length, start] = times.map(|time| Unit::Nanoseconds.show(time));
                scene.add_with_tip(
                    Shape::Slice(Area::row(left, right, top), label),
                    styles.colour(longest.row),
                    vec![heading, format!("{length} from {start}")],
                );
            }
        }
        styles.explain(scene);
        clock.explain(scene);
        if merged > 0 {
            scene
                .note(&format!("{} merged with their neighbours.", counted(merged, "short slice")));
        }
    }
    scene.note_left_out(table.row_count - valid, "row", "no start, or a NULL or negative duration");
    let reason = "too deep, or in the least busy lanes; choose with WHERE";
    scene.note_left_out(valid - drawn().count(), "slice", reason);
    let times = if table.all_of(&["ts", "dur"]).len() == 2 {
        "ts and dur"
    } else {
        "start_ms and total_ms"
    };
    let name = table.first_of(&["name", "output"]).map(|column| format!(" by {}", column.name));
    Ok(format!("{times}{}", name.unwrap_or_default()))
}

impl Slice {
    fn duration(&self) -> u64 {
        self.end.abs_diff(self.start)
    }
}

fn slices(table: &PlotTable<'_>) -> Result<Vec<Slice>> {
    let pair = |start, length, factor| Some((table.get(start)?, table.get(length)?, factor));
    let (starts, lengths, factor) =
        (pair("ts", "dur", 1)).or(pair("start_ms", "total_ms", NS_PER_MS)).ok_or_else(|| {
            table.lacks("timeline", "the columns ts and dur, or start_ms and total_ms")
        })?;
    let times = starts.integers(factor)?.into_iter().zip(lengths.integers(factor)?);
    let slices = times.enumerate().filter_map(|(row, (start, length))| {
        let end = start?.checked_add(length.filter(|&length| length >= 0)?)?;
        Some(Slice { row, start: start?, end })
    });
    Ok(slices.collect())
}

/// For each row, the name of its trace: its label and rank, and its number where those do not tell
/// it from the others.
fn names_of_traces(table: &PlotTable<'_>, trace_names: &TraceNames) -> Option<NamedGroups> {
    let ids = table.get("trace_id")?;
    let id = |row| ids.text(row).unwrap_or_default();
    let mut traces = NamedGroups::new((0..table.row_count).map(id));
    let own: Vec<_> = traces.names.iter().map(|id| trace_names.get(id)).collect();
    for (id, name) in traces.names.iter_mut().zip(&own) {
        let is_shared = own.iter().filter(|other| *other == name).nth(1).is_some();
        *id = match name {
            Some(name) if is_shared => format!("{name}, trace {id}"),
            Some(name) => String::clone(name),
            None if own.len() > 1 => format!("trace {id}"),
            None => String::new(),
        };
    }
    Some(traces)
}

fn lanes(table: &PlotTable<'_>, trace_names: &TraceNames, slices: &[Slice]) -> Vec<Lane> {
    let varying = |names| -> Vec<_> {
        table.all_of(names).into_iter().filter(|column| column.varies()).collect()
    };
    let (owners, devices) = (varying(&["build", "run"]), varying(&["device"]));
    let (processes, [lane, stream]) =
        (varying(&["process", "pid"]), ["lane", "stream"].map(|name| table.get(name)));
    let threads = table.all_of(&["thread", "tid"]);
    let joined = |parts: Vec<Option<String>>| {
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    };
    let traces = names_of_traces(table, trace_names);
    let owner = |row: usize| {
        let trace = traces.as_ref().map(|traces| traces.name_of(row).to_owned());
        let others = owners.iter().map(|column| column.caption(row));
        let mut parts: Vec<_> = std::iter::once(trace).chain(others).collect();
        parts.dedup();
        joined(parts)
    };
    let name = |row: usize| {
        let first =
            |columns: &[&PlotColumn<'_>]| columns.iter().find_map(|column| column.caption(row));
        let parts = match (first(lane.as_slice()), first(stream.as_slice()), first(&threads)) {
            (Some(lane), ..) => [None, Some(lane)],
            (_, stream @ Some(_), _) => [first(&devices), stream],
            (.., thread) => [first(&processes).or_else(|| first(&devices)), thread],
        };
        joined(std::iter::once(Some(owner(row))).chain(parts).collect())
    };
    let groups = NamedGroups::new(slices.iter().map(|slice| name(slice.row)));
    let mut sorted: Vec<_> = slices.iter().zip(groups.of_row).collect();
    sorted.sort_by_key(|(slice, _)| (slice.start, Reverse(slice.end)));
    let empty = |name| Lane { owner: String::new(), name, levels: Vec::new() };
    let mut lanes: Vec<_> = groups.names.into_iter().map(empty).collect();
    for (&slice, lane) in sorted {
        if lanes[lane].levels.is_empty() {
            let id = table.get("trace_id").and_then(|ids| ids.text(slice.row));
            lanes[lane].owner = joined(vec![id, Some(owner(slice.row))]);
        }
        let levels = &mut lanes[lane].levels;
        let is_free = |level: &Vec<Slice>| level.last().is_none_or(|last| last.end <= slice.start);
        match levels.iter().position(is_free) {
            Some(depth) => levels[depth].push(slice),
            None if levels.len() < MOST_DEPTH => levels.push(vec![slice]),
            None => {}
        }
    }
    lanes
}

/// Keeps the busiest lanes, cuts them to the greatest depth at which they fit in `lines`, and sorts
/// them by name.
fn fitted(mut lanes: Vec<Lane>, lines: usize) -> Vec<Lane> {
    let busy = |lane: &Lane| lane.levels[0].iter().map(Slice::duration).sum::<u64>();
    lanes.sort_by_cached_key(|lane| Reverse(busy(lane)));
    lanes.truncate(lines);
    let height =
        |depth: usize| lanes.iter().map(|lane| lane.levels.len().min(depth)).sum::<usize>();
    let depth = (1..=MOST_DEPTH).rfind(|&depth| height(depth) <= lines).unwrap_or(1);
    lanes.iter_mut().for_each(|lane| lane.levels.truncate(depth));
    // Shorter words sort first, so that lane 10 follows lane 9.
    let natural = |word: &str| (word.len(), word.to_owned());
    let words = |text: &str| text.split(' ').map(natural).collect::<Vec<_>>();
    lanes.sort_by_cached_key(|lane| (words(&lane.owner), words(&lane.name)));
    lanes
}

/// Writes the lanes' names. Returns the area beside the names, and the top of each level.
fn label_lanes(scene: &mut Scene, lanes: &[Lane]) -> (Area, Vec<f64>) {
    let room = scene.width * 0.3;
    let labels: Vec<_> = lanes.iter().map(|lane| scene.medium.fit(&lane.name, room)).collect();
    let (left, top, mut tops) = (after(scene.medium.widest(&labels)), scene.height, Vec::new());
    for (place, (lane, text)) in lanes.iter().zip(labels).enumerate() {
        if place > 0 && lanes[place - 1].owner != lane.owner {
            let y = scene.height + scene.medium.pick(1.5, LINE / 2.0);
            scene.add(Shape::Axis((0.0, y), (scene.width, y)), Colour::Grey);
            scene.height += scene.medium.pick(8.0, LINE);
        }
        let at = (left - CELL, scene.height + LINE / 2.0);
        let label = Shape::Text { at, text, anchor: Anchor::End };
        scene.add_with_tip(label, Colour::Ink, vec![lane.name.clone()]);
        tops.extend(lane.levels.iter().map(|_| scene.take_lines(1)));
        scene.height += scene.medium.pick(4.0, 0.0);
    }
    let area = Area { left, top, right: scene.width, bottom: scene.height };
    take_axis_lines(scene);
    (area, tops)
}

/// Splits a level into the groups that are drawn as one box: neighbouring slices that are narrower
/// than `grain` pixels and start within the same stretch of that width.
fn runs<'a>(
    level: &'a [Slice],
    sides: &impl Fn(&Slice) -> (f64, f64),
    grain: f64,
) -> impl Iterator<Item = &'a [Slice]> {
    level.chunk_by(move |a, b| {
        let (a, b) = (sides(a), sides(b));
        a.1 - a.0 < grain && b.1 - b.0 < grain && (a.0 / grain).floor() == (b.0 / grain).floor()
    })
}

/// The names of the slices, and colours for their categories, kinds or names.
struct SliceStyles {
    names: NamedGroups,
    classes: NamedGroups,
    /// The classes that have a colour, those that take most time first.
    colours: Vec<(usize, Colour)>,
    has_rest: bool,
}

impl SliceStyles {
    fn new<'a>(table: &PlotTable<'_>, slices: impl Iterator<Item = &'a Slice>) -> Self {
        let other = || table.texts().find(|column| !["process", "thread"].contains(&column.name));
        let name = table.first_of(&["name", "output"]).or_else(other);
        let sort = table.get("category").or(table.get("kind").filter(|kind| kind.varies()));
        let [names, classes] =
            [name, sort.or(name)].map(|by| NamedGroups::by(by.as_slice(), 0..table.row_count));
        let mut totals = vec![None; classes.names.len()];
        for slice in slices {
            *totals[classes.of_row[slice.row]].get_or_insert(0) += u128::from(slice.duration());
        }
        let mut costliest: Vec<_> = (0..totals.len()).filter(|&at| totals[at].is_some()).collect();
        costliest.sort_by_key(|&class| Reverse(totals[class]));
        let own = |class: usize| sort.and_then(|_| palette::own_colour(&classes.names[class]));
        let taken: Vec<_> = costliest.iter().filter_map(|&class| own(class)).collect();
        let mut free = (0..Colour::COUNT).map(Colour::Series).filter(|next| !taken.contains(next));
        let colours: Vec<_> = (costliest.iter())
            .filter_map(|&class| Some((class, own(class).or_else(|| free.next())?)))
            .collect();
        let has_rest = colours.len() < costliest.len();
        Self { names, classes, colours, has_rest }
    }

    fn colour(&self, row: usize) -> Colour {
        let own = self.colours.iter().find(|(class, _)| *class == self.classes.of_row[row]);
        own.map_or(Colour::Grey, |&(_, colour)| colour)
    }

    fn explain(&self, scene: &mut Scene) {
        let named = self
            .colours
            .iter()
            .map(|&(class, colour)| (self.classes.names[class].as_str(), colour));
        let entries = (named.chain(self.has_rest.then_some(("(the rest)", Colour::Grey))))
            .map(|(name, colour)| LegendEntry { name: name.into(), sample: Sample::Slice, colour });
        if scene.medium.has_colour() && self.classes.names != [""] {
            legend(scene, entries.collect());
        }
    }
}
