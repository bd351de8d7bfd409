//! From values to places on an axis, and the round values that label it.

use super::units::{Unit, brief};

/// The least and the greatest of `values`.
pub(super) fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let ranges = values.into_iter().map(|value| (value, value));
    ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

#[derive(Clone, Debug)]
pub(super) struct Scale {
    pub low: f64,
    pub high: f64,
    /// The size of the unit that ticks count in; `None` on a logarithmic scale.
    unit_size: Option<f64>,
    pub unit: Unit,
    pub title: String,
}

impl Scale {
    pub fn linear((low, high): (f64, f64), name: &str, unit: Unit) -> Self {
        let size = low.abs().max(high.abs());
        let (low, high) = match high - low {
            _ if size < 1e-290 => (0.0, 1.0),
            span if span > size * 1e-12 => (low, high),
            _ => ((low - size / 2.0).max(f64::MIN), (high + size / 2.0).min(f64::MAX)),
        };
        let (unit_size, symbol) = unit.multiple(size);
        let title = if symbol.is_empty() { name.into() } else { format!("{name} ({symbol})") };
        Self { low, high, unit_size: Some(unit_size), unit, title }
    }

    /// A scale whose values are logarithms to base ten, so that a product is a sum and cannot
    /// overflow.
    pub fn logarithmic((low, high): (f64, f64), title: String) -> Self {
        Self { low: low.min(high - 1.05), high, unit_size: None, unit: Unit::Unknown, title }
    }

    /// How far along the axis `value` lies, from 0 at `low` to 1 at `high`.
    pub fn share(&self, value: f64) -> f64 {
        // Halved, as the difference of two finite numbers can be infinite.
        ((value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0)).clamp(0.0, 1.0)
    }

    /// Round values and their labels, which divide the axis into at most `most` steps.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        if self.unit_size.is_none() && self.high - self.low < 3.0 {
            return self.ticks_within_decades();
        }
        let (most, size) = (most.max(2), self.unit_size.unwrap_or(1.0));
        let (low, high) = (self.low / size, self.high / size);
        let rough = high / most as f64 - low / most as f64;
        let power = 10_f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
        let step = steps.find(|&step| step >= rough).unwrap_or(10.0 * power);
        let step = if self.unit_size.is_some() { step } else { step.max(1.0) };
        let decimals = -(step.log10() + 1e-9).floor();
        let largest = low.abs().max(high.abs());
        let label = |value: f64| match self.unit_size {
            None => power_label(1.0, value),
            _ if value == 0.0 => "0".into(),
            _ if (1e-4..1e7).contains(&largest) => format!("{value:.0$}", decimals as usize),
            _ => format!("{value:.0$e}", (value.abs().log10().floor() + decimals) as usize),
        };
        let values = (0..=most).map(|index| ((low / step).ceil() + index as f64) * step);
        values
            .take_while(|value| value - high <= step * 1e-9)
            .map(|value| (value * size, label(value)))
            .collect()
    }

    /// At 1, 2 and 5 times each power of ten.
    fn ticks_within_decades(&self) -> Vec<(f64, String)> {
        let powers = (0..4).map(|step| self.low.floor() + f64::from(step));
        let ticks = powers.flat_map(|power| {
            [1.0, 2.0, 5.0].map(|factor: f64| (power + factor.log10(), power_label(factor, power)))
        });
        ticks.filter(|(value, _)| (self.low..=self.high).contains(value)).collect()
    }
}

fn power_label(factor: f64, power: f64) -> String {
    match (-4.0..6.0).contains(&power) {
        true => brief(factor * 10_f64.powf(power) * (1.0 + 1e-9)),
        false => format!("{factor}e{power}"),
    }
}
