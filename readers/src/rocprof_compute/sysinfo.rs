//! `sysinfo.csv`: the machine on which a workload ran.

use serde_json::Value;

use super::Workload;
use crate::problem::Result;
use crate::sheet_stream::SheetStream;
use crate::{DecodeOptions, Input, TraceInfo};

const ARCH: &[&str] = &["gpu_arch", "gpu_soc"];
const USUAL_LDS_BANKS: i64 = 32;

pub(super) fn read(
    input: &Input,
    info: &mut TraceInfo,
    workload: &mut Workload,
    options: &DecodeOptions,
) -> Result<()> {
    let mut sheet = SheetStream::open(input, ARCH, options)?;
    if !sheet.advance()? {
        return Err(sheet.error("no row follows the header; copy the file again"));
    }
    let text = |names| sheet.text(sheet.column(names)).map(String::from);
    let integer = |names| sheet.integer(sheet.column(names));
    workload.arch = text(ARCH).map(|arch| arch.to_lowercase());
    workload.lds_banks = integer(&["lds_banks_per_cu"])?.unwrap_or(USUAL_LDS_BANKS);
    info.device = text(&["gpu_model", "name"]);
    info.host = text(&["hostname", "host_name"]);
    info.compute_units = integer(&["cu_per_gpu", "numCU"])?;
    info.is_device_partitioned = text(&["compute_partition"])
        .is_some_and(|mode| !matches!(&*mode.to_uppercase(), "SPX" | "NA" | "N/A"));

    let member = |(column, name): (usize, _)| {
        let value = sheet.text(column).map_or(Value::Null, |cell| match cell.parse::<i64>() {
            Ok(number) if number.to_string() == cell => number.into(),
            _ => cell.into(),
        });
        format!("{}:{value}", Value::from(name))
    };
    let named = sheet.header().enumerate().filter(|(_, name)| !name.is_empty());
    info.metadata = Some(format!("{{{}}}", named.map(member).collect::<Vec<_>>().join(",")));
    Ok(())
}
