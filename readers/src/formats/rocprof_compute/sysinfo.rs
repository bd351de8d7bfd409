//! `sysinfo.csv`: the machine on which a workload ran.

use serde_json::Value;

use crate::formats::rocm::USUAL_LDS_BANKS;
use crate::input::{CsvReader, Input, Limits};
use crate::model::{Draft, StrId};
use crate::problem::Result;

const ARCH: &[&str] = &["gpu_arch", "gpu_soc"];

/// What the formulas need to know of the GPU.
pub(super) struct Machine {
    pub arch: Option<StrId>,
    pub lds_banks: i64,
    pub wave_size: Option<i64>,
}

pub(super) fn read(input: &Input, draft: &mut Draft, limits: &Limits) -> Result<Machine> {
    let mut csv = CsvReader::open(input, ARCH, limits)?;
    if !csv.advance()? {
        return Err(csv.error("no row follows the header; copy the file again"));
    }
    draft.problems.extend(csv.warning());
    let info = &mut draft.info;
    let text = |names| csv.text(csv.column(names)).map(String::from);
    let integer = |names| csv.integer(csv.column(names));
    let arch = text(ARCH).map(|arch| draft.strings.intern(&arch.to_lowercase()));
    let lds_banks = integer(&["lds_banks_per_cu"])?.unwrap_or(USUAL_LDS_BANKS);
    let wave_size = integer(&["wave_size", "waveSize"])?;
    info.device = text(&["gpu_model", "name"]);
    info.host = text(&["hostname", "host_name"]);
    info.compute_units = integer(&["cu_per_gpu", "numCU"])?;
    info.is_device_partitioned = text(&["compute_partition"])
        .is_some_and(|mode| !matches!(&*mode.to_uppercase(), "SPX" | "NA" | "N/A"));

    let member = |(column, name): (usize, &str)| {
        let value = csv.text(column).map_or(Value::Null, |cell| match cell.parse::<i64>() {
            Ok(number) if number.to_string() == cell => number.into(),
            _ => cell.into(),
        });
        format!("{}:{value}", Value::from(name))
    };
    let named = csv.header().enumerate().filter(|(_, name)| !name.is_empty());
    info.metadata = Some(format!("{{{}}}", named.map(member).collect::<Vec<_>>().join(",")));
    Ok(Machine { arch, lds_banks, wave_size })
}
