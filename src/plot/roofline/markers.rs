//! The markers of a roofline. None is moved and none hides another: one that would be covered grows
//! and lies behind, or the one in front stands for both.

use std::f64::consts::TAU;

use foldhash::{HashMap, HashSet};

use super::points::RooflinePoint;
use super::styles::Styles;
use crate::output::text::counted;
use crate::plot::axes::Frame;
use crate::plot::labels::Placer;
use crate::plot::scene::{CELL, Colour, LINE, MARKER_RADIUS, Medium, Point, Scene, Shape, Symbol};

const MOST_MARKERS: usize = 1500;
/// The radii for no time, and for the longest.
const RADII: (f64, f64) = (3.5, 10.0);
/// How far a covered marker may grow, and how far if it is the only one of its style.
const MOST_NESTED: (f64, f64) = (13.0, 20.0);
const MOST_LISTED: usize = 32;
/// Names are written beside the markers of a plot that has no more than this many.
const MOST_NAMED: usize = 30;

struct Marker {
    at: Point,
    radius: f64,
    /// The points that it stands for; it has the style of the first.
    members: Vec<usize>,
}

impl Marker {
    fn distance(&self, (x, y): Point) -> f64 {
        (self.at.0 - x).hypot(self.at.1 - y)
    }

    /// Whether at least half of its rim shows beside `others`. A triangle's sides lie at little more
    /// than half its radius, so the rim is taken well inside.
    fn shows_beside(&self, others: &[&Self]) -> bool {
        let is_free = |step: &u8| {
            let (sin, cos) = (f64::from(*step) * TAU / 12.0).sin_cos();
            let at = (self.at.0 + 0.62 * self.radius * cos, self.at.1 + 0.62 * self.radius * sin);
            others.iter().all(|other| other.distance(at) > other.radius)
        };
        (0..12).filter(is_free).count() >= 6
    }

    /// The places at which a text of that width lies beside it, those level with it first.
    fn beside(&self, width: f64) -> Vec<Point> {
        let ((x, y), gap) = (self.at, self.radius + 7.0);
        let sides = [0.0, 8.0, -8.0].map(|down| [(x + gap, y + down), (x - gap - width, y + down)]);
        let ends = [gap + 4.0, -gap - 4.0].map(|down| (x - width / 2.0, y + down));
        [sides.as_flattened(), &ends].concat()
    }
}

pub(super) struct Markers<'a> {
    points: &'a [RooflinePoint],
    styles: &'a Styles,
    /// From the front to the back.
    markers: Vec<Marker>,
    /// By the first member of each.
    radii: HashMap<usize, f64>,
    are_sized: bool,
}

impl<'a> Markers<'a> {
    pub fn new(
        points: &'a [RooflinePoint],
        styles: &'a Styles,
        frame: &Frame,
        medium: Medium,
    ) -> Self {
        let longest = points.iter().filter_map(|point| point.dur).fold(0.0, f64::max);
        let are_sized = medium == Medium::Page && points.iter().any(|it| it.dur != points[0].dur);
        let marker = |(index, point): (usize, &RooflinePoint)| {
            let radius = match styles.of(index).symbol {
                // Its area grows with its time.
                _ if are_sized => {
                    RADII.0 + (RADII.1 - RADII.0) * (point.dur.unwrap_or(0.0) / longest).sqrt()
                }
                Symbol::Dot => RADII.0,
                _ => MARKER_RADIUS,
            };
            Marker { at: frame.place(point.logs), radius, members: vec![index] }
        };
        let mut markers: Vec<_> = points.iter().enumerate().map(marker).collect();
        // Where one must stand for several, it is the largest, and rather not one of the base.
        markers.sort_by_key(|marker| points[marker.members[0]].is_base);
        markers.sort_by(|a, b| b.radius.total_cmp(&a.radius));
        let markers = match medium {
            Medium::Page => nested(thinned(markers, styles), points, styles),
            _ => merged(markers, |it| ((it.at.0 / CELL) as i32, (it.at.1 / LINE) as i32)),
        };
        let radii = markers.iter().map(|marker| (marker.members[0], marker.radius)).collect();
        Self { points, styles, markers, radii, are_sized }
    }

    pub fn radius_of(&self, point: usize) -> f64 {
        self.radii.get(&point).copied().unwrap_or(MARKER_RADIUS)
    }

    /// The points whose styles can be seen.
    pub fn visible(&self) -> Vec<usize> {
        self.markers.iter().map(|marker| marker.members[0]).collect()
    }

    pub fn draw(&self, scene: &mut Scene, placer: &mut Placer) {
        for marker in self.markers.iter().rev() {
            let style = self.styles.of(marker.members[0]);
            let shape = Shape::Marker(marker.at, style.symbol, marker.radius);
            scene.add_with_tip(shape, style.colour, self.tip(marker));
            placer.avoid_disc(marker.at, marker.radius);
        }
        for marker in self.markers.iter().filter(|marker| marker.members.len() > 1) {
            let count = marker.members.len().to_string();
            let starts = marker.beside(scene.medium.measure(&count));
            placer.place(scene, &count, self.styles.of(marker.members[0]).colour, 0.0, &starts);
        }
    }

    fn tip(&self, marker: &Marker) -> Vec<String> {
        let mut tip = self.points[marker.members[0]].tip();
        let others = &marker.members[1..];
        if !others.is_empty() {
            tip.push(format!("Also {}:", counted(others.len(), "point")));
        }
        // Among thousands of markers, their lists would make the file too large.
        let most = if self.markers.len() > 200 { 1 } else { MOST_LISTED };
        tip.extend(others.iter().take(most).map(|&index| {
            let point = &self.points[index];
            let parts = [&point.name, &point.series(), point.params.as_deref().unwrap_or_default()];
            parts.join(" ").trim_end().to_owned()
        }));
        tip
    }

    /// Writes each name beside its largest marker that has room, if the plot has few.
    pub fn name_largest(&self, scene: &mut Scene, placer: &mut Placer) {
        if scene.medium != Medium::Page || self.markers.len() > MOST_NAMED {
            return;
        }
        let mut named = HashSet::default();
        for marker in self.markers.iter().rev() {
            let Some(name) = self.styles.short_name(marker.members[0]) else { continue };
            let width = scene.medium.measure(name);
            // In a crowd, a name would be taken for a neighbour's.
            let is_clear = self.markers.iter().all(|other| {
                other.distance(marker.at) > marker.radius + other.radius + 1.5 * LINE
                    || self.styles.short_name(other.members[0]) == Some(name)
            });
            if is_clear
                && width < 30.0 * CELL
                && !named.contains(name)
                && placer.place(scene, name, Colour::Grey, 0.0, &marker.beside(width)[..2])
            {
                named.insert(name);
            }
        }
    }

    pub fn explain(&self, scene: &mut Scene) {
        if self.are_sized {
            scene.note("A marker grows with its time, and to show behind another.");
        }
        if self.markers.len() < self.points.len() {
            let merged = counted(self.points.len() - self.markers.len(), "point");
            scene.note(&format!(
                "{merged} merged into markers nearby; a number says how many a marker stands for."
            ));
        }
    }
}

/// The first marker of each key stands for the others.
fn merged<K: Eq + std::hash::Hash>(
    markers: Vec<Marker>,
    key: impl Fn(&Marker) -> K,
) -> Vec<Marker> {
    let (mut kept, mut places) = (Vec::<Marker>::new(), HashMap::default());
    for marker in markers {
        match *places.entry(key(&marker)).or_insert(kept.len()) {
            place if place == kept.len() => kept.push(marker),
            place => kept[place].members.extend(marker.members),
        }
    }
    kept
}

/// Keeps one marker of each style in each square of a grid, and coarsens the grid until few enough
/// are left.
fn thinned(mut markers: Vec<Marker>, styles: &Styles) -> Vec<Marker> {
    let mut grain = 2.0;
    while markers.len() > MOST_MARKERS {
        markers = merged(markers, |Marker { at, members, .. }| {
            ((at.0 / grain) as i32, (at.1 / grain) as i32, styles.of(members[0]))
        });
        grain *= 1.5;
    }
    markers
}

/// `markers` come largest first, and are returned from the front to the back.
fn nested(markers: Vec<Marker>, points: &[RooflinePoint], styles: &Styles) -> Vec<Marker> {
    // Nesting markers of one style would show nothing.
    let mut distinct: Vec<Marker> = Vec::new();
    for marker in markers {
        let covers = |other: &&mut Marker| {
            other.distance(marker.at) < 0.7 * other.radius
                && styles.of(other.members[0]) == styles.of(marker.members[0])
        };
        match distinct.iter_mut().find(covers) {
            Some(other) => other.members.extend(marker.members),
            None => distinct.push(marker),
        }
    }
    // A hollow marker goes behind its partner, unless it is much smaller.
    let depth = |it: &Marker| it.radius + if points[it.members[0]].is_base { 1.0 } else { 0.0 };
    distinct.sort_by(|a, b| depth(a).total_cmp(&depth(b)));
    let (mut placed, mut shown) = (Vec::<Marker>::new(), HashSet::default());
    for mut marker in distinct {
        let style = styles.of(marker.members[0]);
        let most = if shown.contains(&style) { MOST_NESTED.0 } else { MOST_NESTED.1 };
        let near: Vec<_> =
            placed.iter().filter(|it| it.distance(marker.at) < it.radius + most).collect();
        while !marker.shows_beside(&near) && marker.radius < most {
            marker.radius += 0.5;
        }
        let (shows, at) = (marker.shows_beside(&near), marker.at);
        match placed
            .iter_mut()
            .filter(|_| !shows)
            .min_by(|a, b| a.distance(at).total_cmp(&b.distance(at)))
        {
            Some(nearest) => nearest.members.extend(marker.members),
            None => {
                shown.insert(style);
                placed.push(marker);
            }
        }
    }
    placed
}
