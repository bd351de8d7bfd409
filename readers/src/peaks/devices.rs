//! The built-in devices of `devices.toml`, and which of them a trace ran on.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{Peak, Pipe};
use crate::model::TraceInfo;
use crate::problem::{Code, Problem};

const VENDOR_WORDS: [&str; 7] = ["nvidia", "tesla", "geforce", "amd", "instinct", "oam", "vf"];
/// What AMD's tools report for more than one device.
const VAGUE_NAMES: [&str; 4] = ["", "mi200", "mi250x/mi250", "radeon graphics"];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Device {
    pub name: String,
    #[serde(default)]
    reported: Vec<String>,
    #[serde(default)]
    customary: Vec<String>,
    compute_units: Option<i64>,
    memory_below_gib: Option<i64>,
    /// The compute units of the whole, for a device that can be partitioned.
    partitioned_from: Option<i64>,
    gb_per_s: f64,
    #[serde(default)]
    vector: BTreeMap<String, f64>,
    matrix: BTreeMap<String, f64>,
}

static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        device: Vec<Device>,
    }
    let file: File = toml::from_str(include_str!("../../devices.toml")).expect("it is tested");
    file.device
});

fn without_vendor(name: &str) -> String {
    let name = name.to_lowercase();
    let words: Vec<_> =
        name.split_whitespace().filter(|word| !VENDOR_WORDS.contains(word)).collect();
    words.join(" ").replace(" /", "/").replace("/ ", "/")
}

impl Device {
    pub fn all() -> &'static [Self] {
        &DEVICES
    }

    /// Finds a device by our name or a profiler's. The whole name counts: a `GH200` is no `H200`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = without_vendor(name);
        DEVICES.iter().find(|device| {
            let mut names = device.reported.iter().chain(&device.customary).chain([&device.name]);
            names.any(|known| known.eq_ignore_ascii_case(&name))
        })
    }

    /// Also returns the share of the device that the trace had, which is below 1 for a partition.
    pub fn of_trace(info: &TraceInfo) -> Option<(&'static Self, f64)> {
        let name = info.device.as_deref().unwrap_or_default();
        let is_vague = VAGUE_NAMES.contains(&&*without_vendor(name));
        let device = if is_vague { Self::by_size(info)? } else { Self::named(name)? };
        // A partition keeps the name of the whole, and does not always report its mode.
        match info.compute_units.zip(device.partitioned_from) {
            Some((units, whole)) if (1..whole).contains(&units) => {
                Some((device, units as f64 / whole as f64))
            }
            _ => (!info.is_device_partitioned).then_some((device, 1.0)),
        }
    }

    fn by_size(info: &TraceInfo) -> Option<&'static Self> {
        let (units, memory) = (info.compute_units?, info.device_memory_bytes);
        DEVICES.iter().find(|device| {
            let is_below = |gib: i64| memory.is_some_and(|bytes| bytes < gib << 30);
            device.compute_units == Some(units) && device.memory_below_gib.is_none_or(is_below)
        })
    }

    /// What to tell of a trace that is held to a share of the built-in peaks.
    pub fn partition_hint(info: &TraceInfo) -> Option<Problem> {
        let (device, _) = Self::of_trace(info).filter(|&(_, share)| share < 1.0)?;
        let message = format!(
            "the GPU has {} of the {} compute units of the built-in {}, so it is held to that \
             share of every peak; it can exceed the bandwidth while other partitions idle",
            info.compute_units?, device.partitioned_from?, device.name
        );
        Some(Problem::saying(Code::PartitionedDevice, None, message))
    }

    /// The peaks of that share of the device.
    pub fn peaks(&'static self, share: f64) -> Vec<Peak> {
        let mut peaks = vec![Peak::Bandwidth { level: "hbm", gb_per_s: self.gb_per_s * share }];
        for (pipe, rates) in [(Pipe::Vector, &self.vector), (Pipe::Matrix, &self.matrix)] {
            peaks.extend(rates.iter().map(|(dtype, rate)| Peak::Compute {
                pipe,
                dtype: dtype.into(),
                tflops_per_s: rate * share,
            }));
        }
        peaks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_finds_its_device_or_none() {
        for (name, units, gib, expected) in [
            ("NVIDIA H100 80GB HBM3", Some(132), None, Some("h100-sxm")),
            ("Tesla V100-SXM2-32GB", None, None, Some("v100-sxm")),
            ("AMD Instinct MI300X VF", None, None, Some("mi300x")),
            ("NVIDIA GH200", None, None, None),
            ("NVIDIA H200 NVL", None, None, Some("h200-nvl")),
            ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", None, None, None),
            ("AMD Instinct MI250X / MI250", Some(110), None, Some("mi250x")),
            ("NVIDIA A800", Some(104), None, None),
            ("mi200", Some(104), None, Some("mi210")),
            ("AMD Instinct MI250X/MI250", Some(110), None, Some("mi250x")),
            ("AMD Radeon Graphics", Some(304), Some(192), Some("mi300x")),
            ("AMD Radeon Graphics", Some(304), Some(256), None),
            ("", Some(304), None, None),
            ("", None, None, None),
        ] {
            let mut info = TraceInfo {
                device: Some(name.into()),
                compute_units: units,
                device_memory_bytes: gib.map(|gib: i64| gib << 30),
                ..TraceInfo::default()
            };
            assert_eq!(
                Device::of_trace(&info).map(|(device, _)| &*device.name),
                expected,
                "{name}"
            );
            info.is_device_partitioned = true;
            assert!(Device::of_trace(&info).is_none(), "{name}");
        }
    }

    #[test]
    fn a_partition_has_its_share_whatever_its_mode() {
        for (name, units, is_device_partitioned, expected) in [
            ("MI300X_A1", 38, true, Some(0.125)),
            ("AMD Instinct MI355X", 128, false, Some(0.5)),
            ("AMD Instinct MI300X", 304, true, None),
            ("AMD Radeon Graphics", 38, false, None),
            ("NVIDIA H200", 66, false, Some(1.0)),
        ] {
            let (device, compute_units) = (Some(name.into()), Some(units));
            let info =
                TraceInfo { device, compute_units, is_device_partitioned, ..Default::default() };
            assert_eq!(Device::of_trace(&info).map(|(_, share)| share), expected, "{name}");
        }
    }
}
