//! Which peaks a trace is held to: what the user chose, else what the trace tells.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tracesql_readers::TraceInfo;
use tracesql_readers::peaks::{self, Device, Origin, Peak, Pipe};

use super::remote::{is_url, without_secrets};
use super::{ProtectedPaths, open_whole};
use crate::error::{Error, Result};
use crate::notice::{Notice, Notices};

/// The value of `--device`.
#[derive(Clone, Debug)]
pub(crate) enum ChosenDevice {
    /// A built-in device or a file, which applies to every trace.
    Peaks { name: String, origin: Origin, peaks: Arc<[Peak]> },
    /// A row of each workload's own `roofline.csv`.
    Gpu(i64),
}

impl ChosenDevice {
    pub fn find(choice: &Path, protected: &ProtectedPaths, notices: &Notices) -> Result<Self> {
        let name = without_secrets(choice).display().to_string();
        if let Ok(number) = name.parse() {
            return Ok(Self::Gpu(number));
        }
        let (origin, peaks) = match Device::named(&name) {
            Some(device) => (Origin::BuiltIn, device.peaks(1.0)),
            None if choice.exists() && !choice.is_dir() || is_url(choice) => {
                protected.add(choice);
                let input = open_whole(choice, &CancellationToken::new())?;
                let choice = input.path();
                let (_, flaw) = input.read_text().map_err(|error| Error::in_file(choice, error))?;
                notices.add(flaw.map(|flaw| Notice::of_problem(&flaw).in_file(&name)));
                peaks::read_file(&input).map_err(|error| Error::in_file(choice, error))?
            }
            None => {
                let names: Vec<_> = Device::all().iter().map(|device| &*device.name).collect();
                return Err(Error::input(format!("there is no device or file {name}")).advise(
                    format!("name a YAML profile, a roofline.csv or one of {}", names.join(", ")),
                ));
            }
        };
        Ok(Self::Peaks { name, origin, peaks: peaks.into() })
    }
}

impl fmt::Display for ChosenDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Peaks { name, .. } => name.fmt(f),
            Self::Gpu(number) => number.fmt(f),
        }
    }
}

/// The value of `--roof`; never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Roofs(pub Vec<Roof>);

impl FromStr for Roofs {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.split(',').map(|roof| roof.trim().parse()).collect::<Result<_>>().map(Self)
    }
}

impl fmt::Display for Roofs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().map(Roof::to_string).collect::<Vec<_>>().join(",").fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Roof {
    pub pipe: Option<Pipe>,
    pub dtype: &'static str,
}

impl FromStr for Roof {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (pipe, dtype) = match text.split_once(':') {
                Some((pipe, dtype)) => (Some(Pipe::named(pipe)?), dtype),
                None => (None, text),
            };
            Some(Self { pipe, dtype: tracesql_udfs::dtype_name(dtype)? })
        };
        parse().ok_or_else(|| {
            Error::new(format!(
                "{} is no roof",
                if text.is_empty() { "an empty name" } else { text }
            ))
            .advise("write a dtype such as bf16, alone or after matrix: or vector:")
        })
    }
}

impl fmt::Display for Roof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pipe.iter().try_for_each(|pipe| write!(f, "{}:", pipe.name()))?;
        f.write_str(self.dtype)
    }
}

/// Parses the value of `--compute-frac`.
pub(crate) fn compute_fraction(text: &str) -> Result<f64> {
    let fraction = text.parse().ok().filter(|&fraction| fraction > 0.0 && fraction <= 1.0);
    fraction.ok_or_else(|| Error::new(format!("{text} is not a number above 0 and at most 1")))
}

/// What `--device`, `--roof` and `--compute-frac` have set.
#[derive(Clone, Debug, Default)]
pub(crate) struct CeilingSettings {
    pub device: Option<ChosenDevice>,
    pub roof: Option<Roofs>,
    pub compute_fraction: Option<f64>,
}

impl CeilingSettings {
    /// The peaks of a trace, all from one origin; none if the device is unknown.
    pub fn ceilings(&self, info: &TraceInfo) -> Vec<(Origin, Peak)> {
        let measured = match self.device {
            Some(ChosenDevice::Gpu(number)) => {
                info.measured_gpus.iter().find(|gpu| gpu.number == Some(number))
            }
            _ => info.measured_gpus.first(),
        };
        let (origin, mut peaks) = match (&self.device, measured) {
            (Some(ChosenDevice::Peaks { origin, peaks, .. }), _) => (*origin, peaks.to_vec()),
            (_, Some(gpu)) => (Origin::Measured, gpu.peaks.clone()),
            _ => {
                let peaks = Device::of_trace(info).map(|(device, share)| device.peaks(share));
                (Origin::BuiltIn, peaks.unwrap_or_default())
            }
        };
        for peak in &mut peaks {
            if let Peak::Compute { dtype, tflops_per_s, .. } = peak {
                *tflops_per_s *= self.compute_fraction.unwrap_or(1.0);
                if let Some(canonical) = tracesql_udfs::dtype_name(dtype) {
                    *dtype = canonical.into();
                }
            }
        }
        peaks.into_iter().map(|peak| (origin, peak)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_roof_is_a_dtype_with_or_without_its_pipe() {
        let parsed = |text: &str| text.parse::<Roofs>().ok().map(|roof| roof.to_string());
        assert_eq!(parsed("Float16").as_deref(), Some("fp16"));
        assert_eq!(parsed("vector:FP32").as_deref(), Some("vector:fp32"));
        assert_eq!(parsed("BF16, vector:float32").as_deref(), Some("bf16,vector:fp32"));
        assert_eq!(parsed("bf16,"), None);
        assert_eq!((parsed("scalar:fp32"), parsed("fp17")), (None, None));
    }

    #[test]
    fn a_fraction_is_above_zero_and_at_most_one() {
        let parsed = ["1", "0.25", "0", "25", "NaN"].map(|text| compute_fraction(text).ok());
        assert_eq!(parsed, [Some(1.0), Some(0.25), None, None, None]);
    }
}
