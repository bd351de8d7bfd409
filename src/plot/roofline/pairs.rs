//! Arrows from the points of the base to those that pair with them, as in `benchmark_diff`.

use foldhash::HashMap;
use tracesql_readers::formats::tileops::pairing_key;

use super::markers::Markers;
use super::points::RooflinePoint;
use super::styles::Styles;
use crate::plot::axes::Frame;
use crate::plot::labels::Placer;
use crate::plot::scene::{Scene, Shape};

const MOST_ARROWS: usize = 1000;

/// Sets `is_base` and `partner`.
pub(super) fn link(points: &mut [RooflinePoint]) {
    let mut ordered: Vec<_> = points.iter_mut().filter(|it| it.subject.label.is_some()).collect();
    ordered.sort_by_key(|point| (point.subject.label.as_deref() != Some("before"), point.order));
    let Some(base) = ordered.first().map(|point| point.subject.label.clone()) else { return };
    if ordered.iter().all(|point| point.subject.label == base) {
        return;
    }
    ordered.sort_by_key(|point| point.subject.label != base);
    let (mut base_rows, mut taken) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
    for point in ordered {
        let params = point.params.as_deref().map(pairing_key);
        let key = (point.name.clone(), point.variant.clone(), params, point.subject.level.clone());
        point.is_base = point.subject.label == base;
        if point.is_base {
            base_rows.entry(key).or_default().push(point.row);
        } else if let Some(rows) = base_rows.get(&key) {
            // Repeated points pair in turn.
            let count = taken.entry((point.subject.label.clone(), key)).or_insert(0);
            point.partner = rows.get(*count).copied();
            *count += 1;
        }
    }
}

/// Returns the number of arrows.
pub(super) fn draw(
    scene: &mut Scene,
    points: &[RooflinePoint],
    styles: &Styles,
    frame: &Frame,
    markers: &Markers<'_>,
    placer: &mut Placer,
) -> usize {
    let index_of = |row| points.binary_search_by_key(&row, |point| point.row).ok();
    let pairs = (0..points.len()).filter_map(|new| Some((index_of(points[new].partner?)?, new)));
    let mut count = 0;
    for (base, new) in pairs.take(MOST_ARROWS) {
        let (from, to) = (frame.place(points[base].logs), frame.place(points[new].logs));
        let length = (to.0 - from.0).hypot(to.1 - from.1);
        let along = |distance: f64| {
            let share = distance / length.max(f64::MIN_POSITIVE);
            (from.0 + (to.0 - from.0) * share, from.1 + (to.1 - from.1) * share)
        };
        // An arrow stops at the markers. Where they touch it lies beneath them, for its tooltip.
        let (start, end) = (markers.radius_of(base), length - markers.radius_of(new) - 1.5);
        let (from, to) = if start < end { (along(start), along(end)) } else { (from, to) };
        let point = &points[new];
        let ratio = format!("{:.2}x", point.rate / points[base].rate);
        let tip = vec![point.name.clone(), point.params.clone().unwrap_or_default(), ratio];
        scene.add_with_tip(Shape::Arrow(from, to), styles.of(new).colour, tip);
        placer.avoid_line(scene.medium, from, to);
        count += 1;
    }
    count
}
