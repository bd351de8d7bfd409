//! Gathers dispatches and their counters from tables of either form: wide, with a row per
//! dispatch, or long, with a row per dispatch and counter.

use foldhash::HashMap;

use super::timing::{Time, Timing};
use crate::model::{Draft, LabelId};
use crate::problem::{Code, Problem, Result};
use crate::sheet_stream::SheetStream;
use crate::{DecodeOptions, Input};

const KERNEL_NAME: &[&str] = &["Kernel_Name", "KernelName"];
/// The hardware blocks, with which the names of counters start.
const BLOCKS: [&str; 11] =
    ["SQ", "SQC", "TA", "TD", "TCP", "TCC", "TCA", "SPI", "CPC", "CPF", "GRBM"];

/// Rows of the long form that agree in this are one dispatch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Launch {
    pub dispatch_id: Option<i64>,
    pub label: LabelId,
    pub grid_size: Option<i64>,
    pub workgroup_size: Option<i64>,
    lds_bytes: Option<i64>,
}

pub(super) struct Collected {
    pub launch: Launch,
    pub device: Option<i64>,
    pub offset: u64,
    pub timing: Timing,
    /// By counter; NaN for one that was not collected.
    pub values: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Collector {
    pub draft: Draft,
    pub dispatches: Vec<Collected>,
    pub counter_names: Vec<String>,
    /// By each spelling that was met.
    counters: HashMap<Vec<u8>, usize>,
    places: HashMap<Launch, usize>,
    value_count: usize,
}

/// Where the fields of a dispatch are. Their names changed in 2024, and a file can mix both sets.
struct Columns {
    dispatch_id: Option<usize>,
    name: Option<usize>,
    device: Option<usize>,
    grid_size: Option<usize>,
    workgroup_size: Option<usize>,
    lds_bytes: Option<usize>,
    times: [Option<usize>; 3],
}

impl Columns {
    fn of(sheet: &SheetStream) -> Self {
        Self {
            dispatch_id: sheet.column(&["Dispatch_ID", "Index"]),
            name: sheet.column(KERNEL_NAME),
            device: sheet.column(&["GPU_ID", "gpu-id"]),
            grid_size: sheet.column(&["Grid_Size", "grd"]),
            workgroup_size: sheet.column(&["Workgroup_Size", "wgr"]),
            lds_bytes: sheet.column(&["LDS_Per_Workgroup", "lds"]),
            times: [
                sheet.column(&["Start_Timestamp", "BeginNs"]),
                sheet.column(&["End_Timestamp", "EndNs"]),
                sheet.column(&["DispatchNs"]),
            ],
        }
    }
}

impl Collector {
    pub fn read(&mut self, input: &Input, options: &DecodeOptions) -> Result<()> {
        let mut sheet = SheetStream::open(input, KERNEL_NAME, options)?;
        let columns = Columns::of(&sheet);
        match (sheet.column(&["Counter_Name"]), sheet.column(&["Counter_Value"])) {
            (Some(name), Some(value)) => self.read_long(&mut sheet, &columns, name, value, options),
            (None, None) => self.read_wide(&mut sheet, &columns, options),
            _ => Err(sheet.error("the header needs both Counter_Name and Counter_Value")),
        }
    }

    fn read_wide(
        &mut self,
        sheet: &mut SheetStream,
        columns: &Columns,
        options: &DecodeOptions,
    ) -> Result<()> {
        let counters: Vec<_> = (sheet.header().enumerate())
            .filter(|(_, name)| is_counter(name))
            .map(|(column, name)| (column, self.counter(name.as_bytes())))
            .collect();
        while sheet.advance()? {
            options.checkpoint(self.bytes_held())?;
            let launch = self.launch(sheet, columns)?;
            let dispatch = self.add_dispatch(launch, sheet, columns)?;
            self.add_times(dispatch, sheet, columns)?;
            for &(column, counter) in &counters {
                self.set(dispatch, counter, sheet, column);
            }
        }
        Ok(())
    }

    fn read_long(
        &mut self,
        sheet: &mut SheetStream,
        columns: &Columns,
        name_column: usize,
        value_column: usize,
        options: &DecodeOptions,
    ) -> Result<()> {
        if columns.dispatch_id.is_none() {
            return Err(sheet.error("the header has no Dispatch_ID to tell dispatches apart by"));
        }
        while sheet.advance()? {
            options.checkpoint(self.bytes_held())?;
            let launch = self.launch(sheet, columns)?;
            let dispatch = match self.places.get(&launch) {
                Some(&known) => known,
                None => {
                    self.places.insert(launch, self.dispatches.len());
                    self.add_dispatch(launch, sheet, columns)?
                }
            };
            self.add_times(dispatch, sheet, columns)?;
            if let Some(name) = sheet.bytes(name_column) {
                let counter = self.counter(name);
                self.set(dispatch, counter, sheet, value_column);
            }
        }
        Ok(())
    }

    fn launch(&mut self, sheet: &SheetStream, columns: &Columns) -> Result<Launch> {
        let name = sheet.text(columns.name);
        let name = name.as_deref().map(|name| without_descriptor_suffix(name).as_bytes());
        Ok(Launch {
            dispatch_id: sheet.integer(columns.dispatch_id)?,
            label: self.draft.label(b'X', None, name),
            grid_size: sheet.integer(columns.grid_size)?,
            workgroup_size: sheet.integer(columns.workgroup_size)?,
            lds_bytes: sheet.integer(columns.lds_bytes)?,
        })
    }

    fn add_dispatch(
        &mut self,
        launch: Launch,
        sheet: &SheetStream,
        columns: &Columns,
    ) -> Result<usize> {
        self.dispatches.push(Collected {
            launch,
            device: sheet.integer(columns.device)?,
            offset: sheet.offset(),
            timing: Timing::default(),
            values: Vec::new(),
        });
        Ok(self.dispatches.len() - 1)
    }

    fn add_times(&mut self, dispatch: usize, sheet: &SheetStream, columns: &Columns) -> Result<()> {
        let [start, end, enqueued] = columns.times.map(|column| sheet.number(column, Time::parse));
        self.dispatches[dispatch].timing.add(start?, end?, enqueued?);
        Ok(())
    }

    fn counter(&mut self, spelling: &[u8]) -> usize {
        if let Some(&known) = self.counters.get(spelling) {
            return known;
        }
        let name = in_usual_case(&String::from_utf8_lossy(spelling));
        let counter = *self.counters.entry(name.clone().into_bytes()).or_insert_with(|| {
            self.counter_names.push(name);
            self.counter_names.len() - 1
        });
        self.counters.insert(spelling.to_vec(), counter);
        counter
    }

    fn set(&mut self, dispatch: usize, counter: usize, sheet: &SheetStream, column: usize) {
        let problems = &mut self.draft.problems;
        let value = match sheet.float(column) {
            Ok(Some(value)) => value,
            Ok(None) => return,
            Err(error) => {
                let first_offset = Some(sheet.offset());
                let problem = Problem { code: Code::BadCounter, first_offset, ..error.problem };
                return problems.add(problem);
            }
        };
        let values = &mut self.dispatches[dispatch].values;
        if values.len() <= counter {
            self.value_count += self.counter_names.len() - values.len();
            values.resize(self.counter_names.len(), f64::NAN);
        }
        let earlier = std::mem::replace(&mut values[counter], value);
        if !earlier.is_nan() && earlier != value {
            problems.report(Code::RepeatedCounter, sheet.offset());
        }
    }

    fn bytes_held(&self) -> usize {
        self.draft.peak_bytes()
            + 3 * size_of_val(&*self.dispatches)
            + self.value_count * size_of::<f64>()
    }
}

fn is_counter(name: &str) -> bool {
    let is_block = |block: &str| BLOCKS.iter().any(|known| known.eq_ignore_ascii_case(block));
    name.split_once('_').is_some_and(|(block, _)| is_block(block))
}

/// Capitals, but for the ending that says how a block's instances were combined.
fn in_usual_case(name: &str) -> String {
    let name = name.to_uppercase();
    match name.rsplit_once('_') {
        Some((stem, end @ ("SUM" | "AVR" | "MIN" | "MAX"))) => {
            format!("{stem}_{}", end.to_lowercase())
        }
        _ => name,
    }
}

/// Each version of the profiler marks the kernel descriptor in its own way.
fn without_descriptor_suffix(name: &str) -> &str {
    [" [clone .kd]", " (.kd)", ".kd"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}
