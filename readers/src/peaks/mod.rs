//! What a device can do at best: from a data sheet, a profile or a measurement.

mod devices;
pub(crate) mod measured;
mod profile;

use std::borrow::Cow;

pub use devices::Device;
pub use measured::MeasuredGpu;

use crate::problem::Result;
use crate::{DecodeOptions, Input};

/// The units that do the arithmetic.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Pipe {
    Matrix,
    Vector,
}

impl Pipe {
    pub fn name(self) -> &'static str {
        match self {
            Self::Matrix => "matrix",
            Self::Vector => "vector",
        }
    }

    /// By our name or that of TileOPs.
    pub fn named(name: &str) -> Option<Self> {
        match &*name.to_ascii_lowercase() {
            "matrix" | "tensor_core" => Some(Self::Matrix),
            "vector" | "cuda_core" => Some(Self::Vector),
            _ => None,
        }
    }
}

/// A level of memory, such as `hbm`.
type Level = &'static str;

/// One line of a roofline plot. Its rate is positive.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Peak {
    Bandwidth {
        #[serde(deserialize_with = "measured::known_level")]
        level: Level,
        gb_per_s: f64,
    },
    Compute {
        pipe: Pipe,
        dtype: Cow<'static, str>,
        tflops_per_s: f64,
    },
}

/// Where peaks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Measured,
    Profile,
    BuiltIn,
}

impl Origin {
    /// As in `ceilings.source`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Profile => "profile",
            Self::BuiltIn => "builtin",
        }
    }
}

/// The peaks of a profile, or of the first GPU in a `roofline.csv`.
pub fn read_file(input: &Input) -> Result<(Origin, Vec<Peak>)> {
    let text = input.read_text()?;
    let has_csv_header =
        |line: &str| !line.contains([':', '#']) && line.to_lowercase().contains("hbmbw");
    let is_named_csv = input.path().extension().is_some_and(|end| end.eq_ignore_ascii_case("csv"));
    if is_named_csv || text.lines().any(has_csv_header) {
        let first = measured::read(input, &DecodeOptions::default())?.into_iter().next();
        return Ok((Origin::Measured, first.map(|gpu| gpu.peaks).unwrap_or_default()));
    }
    Ok((Origin::Profile, profile::parse(&text)?))
}
