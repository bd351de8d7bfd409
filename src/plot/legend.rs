//! The key to colours and symbols, under a plot.

use super::labels::short_names;
use super::scene::{Anchor, Area, CELL, Colour, LINE, MARKER_RADIUS, Scene, Shape, Symbol};

#[derive(Clone, Copy)]
pub(super) enum Sample {
    Marker(Symbol),
    Bar,
    Slice,
}

pub(super) struct LegendEntry {
    pub name: String,
    pub sample: Sample,
    pub colour: Colour,
}

const SAMPLE_WIDTH: f64 = 2.0 * CELL;
const GAP: f64 = 3.0 * CELL;

/// Adds `entries` at the bottom of the scene, in as many columns as fit.
pub(super) fn legend(scene: &mut Scene, entries: Vec<LegendEntry>) {
    let with_tip = |entry: LegendEntry| {
        let tip = entry.name.clone();
        (entry, tip)
    };
    legend_with_tips(scene, entries.into_iter().map(with_tip).collect());
}

pub(super) fn legend_with_tips(scene: &mut Scene, entries: Vec<(LegendEntry, String)>) {
    let names: Vec<_> = entries.iter().map(|(entry, _)| entry.name.as_str()).collect();
    let room = (scene.width - SAMPLE_WIDTH).min(72.0 * CELL);
    let labels = short_names(scene.medium, &names, room);
    let pitch = (scene.medium.widest(&labels) / CELL).ceil() * CELL + SAMPLE_WIDTH + GAP;
    let columns = (((scene.width + GAP) / pitch) as usize).max(1);
    let top = scene.take_lines(entries.len().div_ceil(columns));
    for (index, ((entry, tip), text)) in entries.iter().zip(labels).enumerate() {
        let (left, top) = ((index % columns) as f64 * pitch, top + (index / columns) as f64 * LINE);
        let area = Area::row(left, left + scene.medium.pick(11.0, CELL), top);
        let sample = match entry.sample {
            Sample::Marker(symbol) => {
                Shape::Marker((left + 5.0, top + LINE / 2.0), symbol, MARKER_RADIUS)
            }
            Sample::Bar => Shape::Bar(area),
            Sample::Slice => Shape::Slice(area, String::new()),
        };
        scene.add(sample, entry.colour);
        let at = (left + SAMPLE_WIDTH, top + LINE / 2.0);
        let label = Shape::Text { at, text, anchor: Anchor::Start };
        scene.add_with_tip(label, Colour::Ink, vec![tip.clone()]);
    }
    if !entries.is_empty() {
        scene.pad();
    }
}
