//! A roofline: the rate of each kernel against its intensity, on logarithmic axes.

mod markers;
mod names;
mod pairs;
mod points;
mod roofs;
mod styles;

use datafusion::arrow::datatypes::Schema;
use foldhash::HashSet;

use super::Surroundings;
use super::axes::Frame;
use super::columns::PlotTable;
use super::labels::Placer;
use super::scale::{Scale, extent};
use super::scene::{Point, Scene};
use super::units::brief;
use crate::error::Result;
use crate::output::text::counted;
use markers::Markers;
use points::{Points, RooflinePoint};
use roofs::Roofs;
pub(crate) use roofs::{Ceiling, QUERY as CEILINGS};
use styles::Styles;

/// Selects the points of a roofline that has no query.
pub(crate) const DEFAULT_QUERY: &str = "
    SELECT * EXCLUDE (is_drawn, place) FROM _ranked_points
    WHERE place <= 12 AND (bytes IS NOT NULL OR level = 'hbm')
    ORDER BY place, id, level";

const COLUMNS: [&str; 3] = ["name", "intensity", "tflops_per_s"];
/// The outermost points, as far as they take less than this share of the time together, are left off
/// the axes if they lie over `TINY_REACH` decades beyond all others.
const TINY_SHARE: f64 = 0.05;
const TINY_REACH: f64 = 1.0;
/// Axes of fewer decades have room for every point.
const ROOMY_DECADES: f64 = 6.0;

pub(crate) fn suits(schema: &Schema) -> bool {
    COLUMNS.iter().all(|name| schema.index_of(name).is_ok())
}

/// Returns the default title.
pub(super) fn lay_out(
    table: &PlotTable<'_>,
    around: &Surroundings,
    scene: &mut Scene,
) -> Result<String> {
    let missing: Vec<_> = COLUMNS.into_iter().filter(|name| table.get(name).is_none()).collect();
    if !missing.is_empty() {
        let needs = format!("the columns {}, and lacks {}", COLUMNS.join(", "), missing.join(", "));
        return Err(table.lacks("roofline", &needs));
    }
    let Points { all: mut points, undrawable } = Points::of(table)?;
    let roofs_over = |points: &[RooflinePoint]| {
        Roofs::over(&points.iter().map(|point| point.subject.clone()).collect(), &around.ceilings)
    };
    let title = title(&points, around);
    // Arrows are found among all points, since the place of a repeated point decides its partner.
    pairs::link(&mut points);
    let corners = roofs_over(&points).corners();
    let off_axes = leave_out_tiny(&mut points, &corners);
    let roofs = roofs_over(&points);
    if let Some(frame) = frame(scene, &points, &roofs.corners()) {
        let mut placer = Placer::new(frame.area);
        roofs.draw(scene, &frame, &mut placer);
        let styles = Styles::new(&points, roofs.are_mixed, scene.medium);
        let markers = Markers::new(&points, &styles, &frame, scene.medium);
        let arrow_count = pairs::draw(scene, &points, &styles, &frame, &markers, &mut placer);
        markers.draw(scene, &mut placer);
        let remarks = roofs.label(scene, &frame, &mut placer);
        markers.name_largest(scene, &mut placer);
        styles.explain(scene, &markers.visible());
        if arrow_count > 0 {
            scene.note("An arrow leads from each hollow point of the base to its partner.");
        }
        markers.explain(scene);
        remarks.iter().for_each(|remark| scene.note(remark));
        if roofs.is_empty() {
            scene.note("No roofs: the device's peaks are not known. Name it with --device.");
        }
    }
    off_axes.inspect(|remark| scene.note(remark));
    let reason = "intensity or rate is NULL, zero, negative or not finite";
    scene.note_left_out(undrawable, "point", reason);
    Ok(title)
}

fn title(points: &[RooflinePoint], around: &Surroundings) -> String {
    let shared = points.first().filter(|first| points.iter().all(|it| it.name == first.name));
    let name = shared.map(|point| format!(" of {}", names::without_signature(&point.name)));
    let ids: HashSet<_> = points.iter().filter_map(|it| it.subject.trace_id.as_ref()).collect();
    let drawn = around.devices.iter().filter(|(id, _)| ids.is_empty() || ids.contains(id));
    let mut seen = HashSet::default();
    let devices: Vec<_> = drawn.map(|it| it.1.as_str()).filter(|&it| seen.insert(it)).collect();
    let on = if devices.is_empty() { "" } else { " on " };
    format!("Roofline{}{on}{}", name.unwrap_or_default(), devices.join(", "))
}

/// Returns a note on the points that went.
fn leave_out_tiny(points: &mut Vec<RooflinePoint>, corners: &[Point]) -> Option<String> {
    let total: f64 = points.iter().filter_map(|point| point.dur).sum();
    let range_along = |axis: fn(Point) -> f64| {
        // A point of unknown time is never taken for tiny.
        let weighed = points.iter().map(|point| (axis(point.logs), point.dur.unwrap_or(total)));
        let mut sorted: Vec<_> =
            weighed.chain(corners.iter().map(|&at| (axis(at), total))).collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let core_from = |inwards: &mut dyn Iterator<Item = &(f64, f64)>| {
            let mut sums = inwards.scan(0.0, |sum, &(value, dur)| {
                *sum += dur;
                Some((value, *sum))
            });
            sums.find(|&(_, sum)| sum >= TINY_SHARE * total).map(|it| it.0)
        };
        let (low, high) = (core_from(&mut sorted.iter())?, core_from(&mut sorted.iter().rev())?);
        let is_roomy = sorted.last()?.0 - sorted[0].0 <= ROOMY_DECADES;
        let reach = if is_roomy { f64::INFINITY } else { TINY_REACH };
        Some(low - reach..=high + reach)
    };
    let (xs, ys) = (range_along(|at| at.0)?, range_along(|at| at.1)?);
    let gone = points.extract_if(.., |it| !xs.contains(&it.logs.0) || !ys.contains(&it.logs.1));
    let (count, dur) = gone.fold((0, 0.0), |sum, it| (sum.0 + 1, sum.1 + it.dur.unwrap_or(0.0)));
    (count > 0).then(|| {
        let (points, share) = (counted(count, "point"), brief(100.0 * dur / total));
        format!("{points} with {share}% of the time left out: far off the axes.")
    })
}

/// Draws axes that reach every point and corner; `None` if there are none.
fn frame(scene: &mut Scene, points: &[RooflinePoint], corners: &[Point]) -> Option<Frame> {
    let places = || points.iter().map(|point| &point.logs).chain(corners);
    let (xs, ys) = (extent(places().map(|at| at.0))?, extent(places().map(|at| at.1))?);
    let (work, rate_unit) = match points.iter().filter(|it| it.subject.is_integer()).count() {
        0 => ("FLOP", "TFLOP/s"),
        count if count == points.len() => ("OP", "TOP/s"),
        _ => ("FLOP or OP", "TFLOP/s, or TOP/s for integers"),
    };
    // The slopes and the roofs need some length for their labels.
    let first_corner = extent(corners.iter().map(|at| at.0)).map_or(xs.0, |xs| xs.0 - 1.0);
    let (width, height) = (xs.1 - xs.0, ys.1 - ys.0);
    let xs = ((xs.0 - 0.1 - 0.04 * width).min(first_corner), xs.1 + (0.3 * width).max(0.8));
    let ys = (ys.0 - (0.08 * height).max(0.3), ys.1 + (0.08 * height).max(0.2));
    let x = Scale::logarithmic(xs, format!("intensity ({work} per byte)"));
    let y = Scale::logarithmic(ys, format!("rate ({rate_unit})"));
    Some(Frame::new(scene, x, y, scene.medium.pick(30, 20)))
}
