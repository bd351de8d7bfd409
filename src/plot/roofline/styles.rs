//! What a marker's colour and outline stand for, and the legend that says so.
//!
//! Colour shows the label and variant, or the level where levels vary or nothing else does. The
//! outline shows the name, and with a single name it repeats what the colour shows.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::names::shortened_alike;
use super::points::RooflinePoint;
use crate::output::text::counted;
use crate::plot::columns::NamedGroups;
use crate::plot::legend::{LegendEntry, Sample, legend_with_tips};
use crate::plot::palette::{LEVELS, level_colour};
use crate::plot::scene::{CELL, Colour, Medium, Scene, Symbol};

/// Leaves room for a legend of two columns on a page.
const NAME_WIDTH: f64 = 54.0 * CELL;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Style {
    pub colour: Colour,
    pub symbol: Symbol,
}

pub(super) struct Styles {
    /// What colours stand for, in the order of the legend.
    series: NamedGroups,
    colours: Vec<Colour>,
    /// What outlines stand for.
    names: NamedGroups,
    short_names: Vec<String>,
    is_base: Vec<bool>,
    /// The labels of the hollow and the filled markers, where nothing else shows them.
    sides: Option<[String; 2]>,
}

/// Groups the points by `key`, and numbers the groups in the order of `rank`.
fn ranked<R: Ord>(keys: Vec<String>, rank: impl Fn(usize) -> R) -> NamedGroups {
    let mut order: Vec<_> = (0..keys.len()).collect();
    order.sort_by_key(|&index| rank(index));
    let mut groups = NamedGroups::new(order.iter().map(|&index| keys[index].clone()));
    let numbers = groups.of_row.clone();
    order.into_iter().zip(numbers).for_each(|(index, number)| groups.of_row[index] = number);
    groups
}

/// The names, so that those with most time get the outlines.
fn longest_first(points: &[RooflinePoint]) -> NamedGroups {
    let names: Vec<_> = points.iter().map(|point| point.name.clone()).collect();
    let groups = NamedGroups::new(names.iter().cloned());
    let mut durs = vec![0.0; groups.names.len()];
    points.iter().zip(&groups.of_row).for_each(|(it, &name)| durs[name] += it.dur.unwrap_or(0.0));
    ranked(names, |index| Reverse(durs[groups.of_row[index]] as u64))
}

fn joined<'a>(parts: impl IntoIterator<Item = &'a str>, separator: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

impl Styles {
    pub fn new(points: &[RooflinePoint], has_mixed_roofs: bool, medium: Medium) -> Self {
        // Empty for every point if it is the same for all.
        let varying = |get: &dyn Fn(&RooflinePoint) -> Option<String>| -> Vec<String> {
            let varies = points.iter().any(|point| get(point) != get(&points[0]));
            points.iter().map(|it| get(it).filter(|_| varies).unwrap_or_default()).collect()
        };
        let labels = varying(&|point| {
            let trace = point.subject.trace_id.as_ref().filter(|_| has_mixed_roofs);
            point.subject.label.clone().or(trace.map(|id| format!("trace {id}")))
        });
        let (variants, levels) =
            (varying(&|it| it.variant.clone()), varying(&|it| it.subject.level.clone()));
        let is_base: Vec<_> = points.iter().map(|point| point.is_base).collect();
        let is_set = |texts: &[String]| texts.iter().any(|text| !text.is_empty());
        // Two labels differ in being hollow or filled, which frees colour for what else varies.
        let side =
            |wanted| is_base.iter().position(|&it| it == wanted).map(|it| labels[it].clone());
        let sides = side(true).zip(side(false)).map(<[_; 2]>::from).filter(|sides| {
            (is_set(&variants) || is_set(&levels)) && labels.iter().all(|it| sides.contains(it))
        });
        let label_of = |index: usize| if sides.is_some() { "" } else { &labels[index] };
        let runs = (0..points.len()).map(|it| joined([label_of(it), &variants[it]], ", "));
        let runs = ranked(runs.collect(), |index| points[index].order);
        let by_level = runs.names.len() <= 1 || is_set(&levels);
        let level_of = |index: usize| points[index].subject.level.as_deref().unwrap_or_default();
        let mut series = match by_level {
            true => ranked(levels, |it| LEVELS.iter().position(|known| known.0 == level_of(it))),
            false => runs.clone(),
        };
        let mut colours = vec![Colour::Grey; series.names.len()];
        for (index, &number) in series.of_row.iter().enumerate() {
            let own = by_level.then(|| level_colour(level_of(index))).flatten();
            colours[number] = own.unwrap_or(Colour::nth(number));
        }

        let kernels = longest_first(points);
        let mut short = kernels.names.clone();
        let listed = short.len().min(Symbol::COUNT);
        let fits = |name: &str| medium.measure(name) <= NAME_WIDTH;
        short.splice(..listed, shortened_alike(&kernels.names[..listed], fits));
        // What colour cannot show goes into the names, if there are outlines enough.
        let unshown = |index: usize| {
            let run = by_level.then(|| runs.name_of(index));
            let colour = (!medium.has_colour()).then(|| series.name_of(index));
            joined(run.into_iter().chain(colour), ", ")
        };
        let with = |texts: &[String]| {
            let caption = |it| joined([&*unshown(it), &texts[kernels.of_row[it]]], ": ");
            ranked((0..points.len()).map(caption).collect(), |it| {
                (kernels.of_row[it], series.of_row[it])
            })
        };
        let (names, short_names) = match with(&kernels.names) {
            both if both.names.len() <= Symbol::COUNT || kernels.names.len() == 1 => {
                let (captions, mut short) = (with(&short), both.names.clone());
                (0..points.len())
                    .for_each(|it| short[both.of_row[it]] = captions.name_of(it).into());
                (both, short)
            }
            _ => (kernels.clone(), short.clone()),
        };
        if !medium.has_colour() {
            series = NamedGroups::new(points.iter().map(|_| String::new()));
        }
        // Where there is no level to tell from another, names may have colours too.
        if series.names.len() == 1
            && (level_colour(level_of(0)).is_none() || points.iter().all(|it| it.has_one_level))
        {
            colours.clear();
        }
        Self { series, colours, names, short_names, is_base, sides }
    }

    pub fn of(&self, index: usize) -> Style {
        self.style(self.names.of_row[index], self.series.of_row[index], self.is_base[index])
    }

    fn style(&self, name: usize, series: usize, is_hollow: bool) -> Style {
        let own =
            if name < Symbol::COUNT { Colour::nth(name % Colour::COUNT) } else { Colour::Grey };
        let outline = if self.names.names.len() == 1 { series } else { name };
        let colour = self.colours.get(series).copied().unwrap_or(own);
        Style { colour, symbol: Symbol::nth(outline, is_hollow) }
    }

    /// `None` where all points have one name, and for a name that the legend only counts.
    pub fn short_name(&self, index: usize) -> Option<&str> {
        let name = self.names.of_row[index];
        (self.short_names.len() > 1 && name < Symbol::COUNT).then(|| &*self.short_names[name])
    }

    /// Explains the styles of the `visible` points.
    pub fn explain(&self, scene: &mut Scene, visible: &[usize]) {
        let (has_one_name, has_one_series) =
            (self.names.names.len() == 1, self.series.names.len() == 1);
        let marker = |style: Style| (Sample::Marker(style.symbol), style.colour);
        let is_hollow = |groups: &NamedGroups, number| {
            self.sides.is_none()
                && visible.iter().all(|&it| groups.of_row[it] != number || self.is_base[it])
        };
        let mut rows = Vec::new();
        if !has_one_series {
            let most = if has_one_name { Symbol::COUNT } else { Colour::COUNT };
            rows = entries(&self.series, &self.series.names, visible, most, |number| {
                let style = self.style(0, number, is_hollow(&self.series, number));
                if has_one_name { marker(style) } else { (Sample::Bar, style.colour) }
            });
        }
        for (side, is_hollow) in self.sides.iter().flatten().zip([true, false]) {
            if visible.iter().any(|&index| self.is_base[index] == is_hollow) {
                let sample = Sample::Marker(Symbol::nth(0, is_hollow));
                rows.push((
                    LegendEntry { name: side.clone(), sample, colour: Colour::Ink },
                    side.clone(),
                ));
            }
        }
        legend_with_tips(scene, rows);
        if has_one_name && !has_one_series {
            return scene.note(&format!("All are {}.", self.short_names[0]));
        }
        let sample = |number| {
            let style = self.style(number, 0, is_hollow(&self.names, number));
            marker(if has_one_series { style } else { Style { colour: Colour::Ink, ..style } })
        };
        legend_with_tips(
            scene,
            entries(&self.names, &self.short_names, visible, Symbol::COUNT, sample),
        );
    }
}

/// An entry and its tooltip for each visible group among the first `most`, and one that counts the
/// others.
fn entries(
    groups: &NamedGroups,
    texts: &[String],
    visible: &[usize],
    most: usize,
    sample: impl Fn(usize) -> (Sample, Colour),
) -> Vec<(LegendEntry, String)> {
    let shown: HashSet<_> = visible.iter().map(|&index| groups.of_row[index]).collect();
    let entry = |number: usize, name: String| {
        let (sample, colour) = sample(number);
        LegendEntry { name, sample, colour }
    };
    let listed = (0..most).filter(|number| shown.contains(number));
    let mut rows: Vec<_> =
        listed.map(|it| (entry(it, texts[it].clone()), groups.names[it].clone())).collect();
    if let Some(&number) = shown.iter().filter(|&&number| number >= most).min() {
        rows.push((entry(number, counted(groups.names.len() - most, "other")), String::new()));
    }
    rows
}
