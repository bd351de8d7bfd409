//! Gathers dispatches and their counters from tables of either form: wide, with a row per
//! dispatch, or long, with a row per dispatch and counter.

use foldhash::HashMap;

use super::timing::{Time, Timing};
use crate::formats::rocm::without_descriptor_suffix;
use crate::input::{CsvReader, Input, Limits, RecordLimits};
use crate::model::{CounterValue, Draft, LabelId};
use crate::problem::{Code, Problem, Result};

pub(super) const KERNEL_NAME: &[&str] = &["Kernel_Name", "KernelName"];
/// The hardware blocks, with which the names of counters start.
const BLOCKS: [&str; 14] = [
    "SQ", "SQC", "TA", "TD", "TCP", "TCC", "TCA", "SPI", "CPC", "CPF", "GRBM", "GL1C", "GL2C",
    "GCEA",
];

/// Rows of the long form that agree in all these fields belong to one dispatch.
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
    /// Indexed by counter; NaN for a counter that was not collected.
    pub values: Vec<f64>,
}

#[derive(Default)]
pub(super) struct DispatchCollector {
    pub draft: Draft,
    pub dispatches: Vec<Collected>,
    pub counter_names: Vec<String>,
    /// The index in `counter_names` of each spelling that was met.
    counters: HashMap<String, usize>,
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
    fn of(csv: &CsvReader) -> Self {
        Self {
            dispatch_id: csv.column(&["Dispatch_ID", "Index"]),
            name: csv.column(KERNEL_NAME),
            device: csv.column(&["GPU_ID", "gpu-id"]),
            grid_size: csv.column(&["Grid_Size", "grd"]),
            workgroup_size: csv.column(&["Workgroup_Size", "wgr"]),
            lds_bytes: csv.column(&["LDS_Per_Workgroup", "lds"]),
            times: [
                csv.column(&["Start_Timestamp", "BeginNs"]),
                csv.column(&["End_Timestamp", "EndNs"]),
                csv.column(&["DispatchNs"]),
            ],
        }
    }
}

impl DispatchCollector {
    pub fn read(&mut self, input: &Input, limits: &Limits) -> Result<()> {
        let mut csv = CsvReader::open(input, KERNEL_NAME, limits)?;
        let limits = &limits.per_record();
        let columns = Columns::of(&csv);
        match (csv.column(&["Counter_Name"]), csv.column(&["Counter_Value"])) {
            (Some(name), Some(value)) => self.read_long(&mut csv, &columns, name, value, limits),
            (None, None) => self.read_wide(&mut csv, &columns, limits),
            _ => Err(csv.error("the header needs both Counter_Name and Counter_Value")),
        }?;
        self.draft.problems.extend(csv.warning());
        Ok(())
    }

    fn read_wide(
        &mut self,
        csv: &mut CsvReader,
        columns: &Columns,
        limits: &RecordLimits<'_>,
    ) -> Result<()> {
        let counters: Vec<_> = (csv.header().enumerate())
            .filter(|(_, name)| is_counter(name))
            .map(|(column, name)| (column, self.counter(name)))
            .collect();
        while csv.advance()? {
            limits.checkpoint(self.bytes_held())?;
            let launch = self.launch(csv, columns)?;
            let dispatch = self.add_dispatch(launch, csv, columns)?;
            self.add_times(dispatch, csv, columns)?;
            for &(column, counter) in &counters {
                self.set(dispatch, counter, csv, column);
            }
        }
        Ok(())
    }

    fn read_long(
        &mut self,
        csv: &mut CsvReader,
        columns: &Columns,
        name_column: usize,
        value_column: usize,
        limits: &RecordLimits<'_>,
    ) -> Result<()> {
        if columns.dispatch_id.is_none() {
            return Err(csv.error("the header has no Dispatch_ID to tell dispatches apart by"));
        }
        while csv.advance()? {
            limits.checkpoint(self.bytes_held())?;
            let launch = self.launch(csv, columns)?;
            let dispatch = match self.places.get(&launch) {
                Some(&known) => known,
                None => {
                    self.places.insert(launch, self.dispatches.len());
                    self.add_dispatch(launch, csv, columns)?
                }
            };
            self.add_times(dispatch, csv, columns)?;
            if let Some(name) = csv.text(name_column) {
                let counter = self.counter(name);
                self.set(dispatch, counter, csv, value_column);
            }
        }
        Ok(())
    }

    fn launch(&mut self, csv: &CsvReader, columns: &Columns) -> Result<Launch> {
        let name = csv.text(columns.name);
        let name = name.map(|name| without_descriptor_suffix(name).as_bytes());
        Ok(Launch {
            dispatch_id: csv.integer(columns.dispatch_id)?,
            label: self.draft.label(b'X', None, name),
            grid_size: csv.integer(columns.grid_size)?,
            workgroup_size: csv.integer(columns.workgroup_size)?,
            lds_bytes: csv.integer(columns.lds_bytes)?,
        })
    }

    fn add_dispatch(
        &mut self,
        launch: Launch,
        csv: &CsvReader,
        columns: &Columns,
    ) -> Result<usize> {
        self.dispatches.push(Collected {
            launch,
            device: csv.integer(columns.device)?,
            offset: csv.offset(),
            timing: Timing::default(),
            values: Vec::new(),
        });
        Ok(self.dispatches.len() - 1)
    }

    fn add_times(&mut self, dispatch: usize, csv: &CsvReader, columns: &Columns) -> Result<()> {
        let [start, end, enqueued] = columns.times.map(|column| csv.number(column, Time::parse));
        self.dispatches[dispatch].timing.add(start?, end?, enqueued?);
        Ok(())
    }

    fn counter(&mut self, spelling: &str) -> usize {
        if let Some(&known) = self.counters.get(spelling) {
            return known;
        }
        let name = in_usual_case(spelling);
        let counter = *self.counters.entry(name.clone()).or_insert_with(|| {
            self.counter_names.push(name);
            self.counter_names.len() - 1
        });
        self.counters.insert(spelling.into(), counter);
        counter
    }

    fn set(&mut self, dispatch: usize, counter: usize, csv: &CsvReader, column: usize) {
        let problems = &mut self.draft.problems;
        let value = match csv.float(column) {
            Ok(Some(value)) => value,
            Ok(None) => return,
            Err(error) => {
                let first_offset = Some(csv.offset());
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
            problems.report(Code::RepeatedCounter, csv.offset());
        }
    }

    fn bytes_held(&self) -> usize {
        self.draft.peak_bytes()
            + 3 * size_of_val(&*self.dispatches)
            + self.value_count * size_of::<CounterValue>()
    }
}

fn is_counter(name: &str) -> bool {
    let is_block = |block: &str| BLOCKS.iter().any(|known| known.eq_ignore_ascii_case(block));
    name.split_once('_').is_some_and(|(block, _)| is_block(block))
}

/// A counter's name in capitals, but for the ending that says how a block's instances were
/// combined.
fn in_usual_case(name: &str) -> String {
    let name = name.to_uppercase();
    match name.rsplit_once('_') {
        Some((stem, end @ ("SUM" | "AVR" | "MIN" | "MAX"))) => {
            format!("{stem}_{}", end.to_lowercase())
        }
        _ => name,
    }
}
