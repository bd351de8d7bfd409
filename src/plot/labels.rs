//! Short names, and places for labels that cover no other label.

use foldhash::HashSet;
use tracesql_readers::structure::Frame;
use tracesql_udfs::kernel_label;

use super::scene::{Area, CELL, Colour, LINE, Medium, Point, Scene, Shape};
use crate::output::names::told_apart;

/// Shortens `name` to the width `room`. The name first loses its types, then its outer scopes or
/// folders, and only then its middle. A Python frame keeps its function.
pub(super) fn short_name(medium: Medium, name: &str, room: f64) -> String {
    if room <= 4.0 * CELL && Frame::parse(name).is_none() || medium.measure(name) <= room {
        return medium.fit(name, room);
    }
    if let Some(frame) = Frame::parse(name) {
        let file = frame.file.rsplit('/').next().unwrap_or_default();
        let with_file = format!("{file}({}): {}", frame.line, frame.function);
        let fits = medium.measure(&with_file) <= room;
        return medium.fit(if fits { with_file.as_str() } else { frame.function }, room);
    }
    let plain = parts_without_types(name);
    let mut rest = plain.as_str();
    while medium.measure(rest) > room
        && let Some((outer, inner)) = rest.split_once("::").or_else(|| rest.split_once('/'))
        && !outer.contains([' ', '<', '('])
        && !inner.is_empty()
    {
        rest = inner;
    }
    medium.fit(rest, room)
}

/// A caption may join a function's name to others, as in `before, void f<int, 2>(int)`.
fn parts_without_types(caption: &str) -> String {
    let (mut plain, mut start, mut depth) = (String::new(), 0, 0_usize);
    for (at, pair) in caption.as_bytes().windows(2).enumerate() {
        match pair {
            [b'<' | b'(', _] => depth += 1,
            [b'>' | b')', _] => depth = depth.saturating_sub(1),
            [b',' | b':', b' '] if depth == 0 => {
                plain.push_str(&without_types(&caption[start..at]));
                plain.push_str(&caption[at..at + 2]);
                start = at + 2;
            }
            _ => {}
        }
    }
    plain.push_str(&without_types(&caption[start..]));
    plain
}

fn without_types(name: &str) -> String {
    let is_function = ["_Z", "void "].iter().any(|start| name.starts_with(start))
        || name.ends_with(".kd]")
        // PyTorch's `file.py(12): function` has a line where a function has parameters.
        || name.strip_suffix(')').is_some_and(|rest| {
            !rest.trim_end_matches(|last: char| last.is_ascii_digit()).ends_with(".py(")
        });
    if is_function { kernel_label(name) } else { name.replace("<$>", "") }
}

/// Applies [`short_name`] to each name, and keeps different names apart.
pub(super) fn short_names(medium: Medium, names: &[&str], room: f64) -> Vec<String> {
    told_apart(
        names,
        room,
        |name, room| short_name(medium, name, room),
        |text| medium.measure(text),
    )
}

type Square = (i32, i32);

/// Places labels where they cover nothing, on a grid of small squares.
pub(super) struct Placer {
    area: Area,
    taken: HashSet<Square>,
}

const SQUARE: f64 = 2.0;

fn square((x, y): Point) -> Square {
    ((x / SQUARE) as i32, (y / SQUARE) as i32)
}

impl Placer {
    pub fn new(area: Area) -> Self {
        Self { area, taken: HashSet::default() }
    }

    pub fn avoid_disc(&mut self, (x, y): Point, radius: f64) {
        let steps = (radius / SQUARE).ceil() as i32;
        let (column, row) = square((x, y));
        for right in -steps..=steps {
            let within =
                (-steps..=steps).filter(|down| right * right + down * down <= steps * steps);
            self.taken.extend(within.map(|down| (column + right, row + down)));
        }
    }

    /// On a terminal there is no room beside a line, so labels may interrupt it.
    pub fn avoid_line(&mut self, medium: Medium, from: Point, to: Point) {
        let steps = medium.pick((to.0 - from.0).hypot(to.1 - from.1) as usize, 0);
        let at = |share: f64| (from.0 + (to.0 - from.0) * share, from.1 + (to.1 - from.1) * share);
        self.taken.extend((0..steps).map(|step| square(at(step as f64 / steps as f64))));
    }

    /// Writes `text` at the first of `starts` where it covers nothing. Returns whether there was one.
    pub fn place(
        &mut self,
        scene: &mut Scene,
        text: &str,
        colour: Colour,
        angle: f64,
        starts: &[Point],
    ) -> bool {
        let medium = scene.medium;
        let text = medium.fit(text, self.area.right - self.area.left);
        let (width, (sin, cos)) = (medium.measure(&text), angle.sin_cos());
        let reach = medium.pick(6, 7);
        let free = |&(x, y): &Point| {
            let in_cell = ((x / CELL).round() * CELL, ((y / LINE).floor() + 0.5) * LINE);
            let ((x, y), mut squares) = (medium.pick((x, y), in_cell), Vec::new());
            for along in (-2..width as i32 + 2).map(f64::from) {
                for down in (-reach..=reach).step_by(2).map(f64::from) {
                    let at = (x + along * cos - down * sin, y + along * sin + down * cos);
                    let is_free = (self.area.left..self.area.right).contains(&at.0)
                        && (self.area.top..self.area.bottom).contains(&at.1)
                        && !self.taken.contains(&square(at));
                    squares.push(is_free.then(|| square(at))?);
                }
            }
            Some(((x, y), squares))
        };
        let Some((at, squares)) = starts.iter().find_map(free) else { return false };
        self.taken.extend(squares);
        scene.add(Shape::Label { at, text, angle }, colour);
        true
    }
}
