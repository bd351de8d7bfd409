//! A flame graph, root on top: equal paths merge, and a frame's width is its total weight.

use foldhash::HashMap;

use super::axes::{across, bottom_axis, take_axis_lines};
use super::columns::{NamedGroups, PlotColumn, PlotTable, caption};
use super::labels::short_name;
use super::scale::Scale;
use super::scene::{Area, CELL, Colour, LINE, Scene, Shape};
use super::units::{Unit, brief};
use crate::error::Result;

const NEEDS: &str = "a column stack or chain (names joined by ' > ') and a column of numbers, \
                     or the columns id, parent_id or caller_id, name and dur";
const NAMES: &[&str] = &["name", "pattern", "header", "detail"];
const ROOT: usize = 0;

#[derive(Default)]
struct StackFrame {
    name: String,
    parent: usize,
    children: Vec<usize>,
    /// The weight that rows give to this frame alone.
    own: f64,
    /// The weight of this frame and of all its descendants.
    total: f64,
}

/// The merged stacks. In `frames` a frame comes after its parent, so no walk needs recursion.
struct StackTree {
    frames: Vec<StackFrame>,
    places: HashMap<(usize, String), usize>,
}

/// Returns the default title.
pub(super) fn lay_out(table: &PlotTable<'_>, scene: &mut Scene) -> Result<String> {
    let lacks = || table.lacks("flame", NEEDS);
    let mut tree = StackTree { frames: vec![StackFrame::default()], places: HashMap::default() };
    let inclusive = table.get("dur").or(table.amounts().find(|column| column.name != "depth"));
    let path = table.first_of(&["stack", "short_stack", "chain"]);
    let own = path.and(table.amounts().find(|column| column.name.starts_with("self_")));
    let weight = own.or(inclusive).ok_or_else(lacks)?;
    let weights: Vec<_> =
        weight.numbers()?.into_iter().map(|value| value.filter(|&value| value >= 0.0)).collect();
    if let Some(path) = path {
        tree.add_paths(path, table.first_of(NAMES), &weights);
    } else {
        let links = table.get("id").zip(table.first_of(&["parent_id", "caller_id"]));
        let (id, parent) = links.ok_or_else(lacks)?;
        let name = table.first_of(NAMES).or(table.texts().next()).ok_or_else(lacks)?;
        let names = NamedGroups::by(&[name], 0..table.row_count);
        tree.add_linked(&parent_rows(table, id, parent), &names, &weights);
    }
    tree.sum();
    let hidden = if tree.frames[ROOT].total > 0.0 { tree.draw(scene, weight.name) } else { 0 };
    let unweighed = weights.iter().filter(|weight| weight.is_none()).count();
    let reason = format!("{} is NULL, negative or not finite", weight.name);
    scene.note_left_out(unweighed, "row", &reason);
    scene.note_left_out(hidden, "frame", "too narrow or too deep, but counted in those above");
    let frames = path.or(table.first_of(NAMES)).or(table.texts().next());
    Ok(format!("{} by {}", weight.name, frames.map_or("", |column| column.name)))
}

fn parent_rows(
    table: &PlotTable<'_>,
    id: &PlotColumn<'_>,
    parent: &PlotColumn<'_>,
) -> Vec<Option<usize>> {
    let trace = table.all_of(&["trace_id"]);
    let key = |column: &PlotColumn<'_>, row| Some((caption(&trace, row), column.text(row)?));
    let rows: HashMap<_, _> =
        (0..table.row_count).filter_map(|row| Some((key(id, row)?, row))).collect();
    (0..table.row_count).map(|row| rows.get(&key(parent, row)?).copied()).collect()
}

impl StackTree {
    fn child(&mut self, parent: usize, name: &str) -> usize {
        *self.places.entry((parent, name.into())).or_insert_with(|| {
            let place = self.frames.len();
            self.frames[parent].children.push(place);
            self.frames.push(StackFrame { name: name.into(), parent, ..StackFrame::default() });
            place
        })
    }

    fn add_paths(
        &mut self,
        path: &PlotColumn<'_>,
        leaf: Option<&PlotColumn<'_>>,
        weights: &[Option<f64>],
    ) {
        let is_header = leaf.is_some_and(|leaf| leaf.name == "header");
        for (row, weight) in weights.iter().enumerate() {
            let Some(weight) = weight else { continue };
            let (path, leaf) = (path.text(row), leaf.and_then(|leaf| leaf.text(row)));
            // A chain of includes has only the file names.
            let leaf = leaf
                .as_deref()
                .and_then(|leaf| if is_header { leaf.rsplit('/').next() } else { Some(leaf) });
            let names = path.iter().flat_map(|path| path.split(" > ")).chain(leaf);
            let names = names.filter(|name| !name.is_empty());
            let frame = match names.fold(ROOT, |parent, name| self.child(parent, name)) {
                ROOT => self.child(ROOT, "NULL"),
                frame => frame,
            };
            self.frames[frame].own += weight;
        }
    }

    /// Adds rows that name their parent row. A row whose parent is not in the result is a root, as
    /// is one row of any cycle.
    fn add_linked(
        &mut self,
        parents: &[Option<usize>],
        names: &NamedGroups,
        weights: &[Option<f64>],
    ) {
        let (mut frames, mut unplaced) = (vec![None; parents.len()], Vec::new());
        for row in 0..parents.len() {
            let mut above = Some(row);
            while let Some(row) = above.filter(|&row| frames[row].is_none()) {
                frames[row] = Some(ROOT);
                unplaced.push(row);
                above = parents[row];
            }
            let mut frame = above.and_then(|row| frames[row]).unwrap_or(ROOT);
            while let Some(row) = unplaced.pop() {
                frame = self.child(frame, names.name_of(row));
                frames[row] = Some(frame);
                self.frames[frame].total += weights[row].unwrap_or(0.0);
            }
        }
    }

    /// Works out each frame's `total`. A parent widens to hold children that outlast it, as device
    /// work can.
    fn sum(&mut self) {
        let mut below = vec![0.0; self.frames.len()];
        for (place, frame) in self.frames.iter_mut().enumerate().rev() {
            frame.total = frame.total.max(frame.own + below[place]).min(f64::MAX);
            below[frame.parent] += frame.total;
        }
    }

    /// Returns how many frames found no room.
    fn draw(&self, scene: &mut Scene, weight: &str) -> usize {
        let (medium, unit, whole) = (scene.medium, Unit::of(weight), self.frames[ROOT].total);
        let scale = Scale::linear((0.0, whole), weight, unit);
        let area = Area { left: CELL, top: 0.0, right: scene.width, bottom: 0.0 };
        let (mut level, mut shown) = (vec![(ROOT, 0.0)], Vec::new());
        for _ in 0..medium.pick(64, 24) {
            let (top, mut next) = (scene.height, Vec::new());
            for (parent, mut start) in level {
                let mut children = self.frames[parent].children.clone();
                children.sort_by(|&a, &b| self.frames[b].total.total_cmp(&self.frames[a].total));
                for child in children {
                    let end = start + self.frames[child].total;
                    let [left, right] = [start, end].map(|value| across(area, &scale, value));
                    if right - left >= medium.pick(1.0, CELL) {
                        shown.push((&self.frames[child], Area::row(left, right, top)));
                        next.push((child, start));
                    }
                    start = end;
                }
            }
            if next.is_empty() {
                break;
            }
            scene.height += LINE;
            level = next;
        }
        let area = Area { bottom: scene.height, ..area };
        take_axis_lines(scene);
        bottom_axis(scene, area, &scale);
        for &(frame, area) in &shown {
            let label = short_name(medium, &frame.name, area.right - area.left - CELL);
            let share =
                format!("{} ({}%)", unit.show(frame.total), brief(frame.total / whole * 100.0));
            let tip = vec![frame.name.clone(), share];
            scene.add_with_tip(Shape::Slice(area, label), colour_of(&frame.name), tip);
        }
        self.frames.len() - 1 - shown.len()
    }
}

/// The colour means nothing, but a name has the same one wherever it appears.
fn colour_of(name: &str) -> Colour {
    let hash =
        name.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    Colour::Series(hash as usize % Colour::COUNT)
}
