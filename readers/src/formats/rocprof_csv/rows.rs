//! Turns the rows of each sort of file into activities and counter values.

use foldhash::HashMap;

use super::Sort;
use super::agents::{Agents, ONLY_PROCESS};
use crate::formats::activity::{Activity, ActivityBuilder, Place};
use crate::formats::rocm::{
    DispatchArgs, Extent, Gpu, copy_kind, correlation, host_label, without_descriptor_suffix,
};
use crate::input::{CsvReader, Line, RecordLimits};
use crate::model::{CounterIndex, Dispatch, Dispatches, EventId, Kind, LabelId};
use crate::problem::{Code, Problem, ReadError, Result};

type Column = Option<usize>;

/// Where the cells are. Their names differ by release, and each sort of file has only some.
struct Columns {
    guid: Column,
    category: Column,
    name: Column,
    times: [Column; 2],
    correlation: Column,
    pid: Column,
    tid: Column,
    stream: Column,
    agent: Column,
    copy_agents: [Column; 2],
    ids: [Column; 3],
    extents: [[Column; 3]; 2],
    products: [Column; 2],
    memories: [Column; 2],
    registers: [Column; 3],
    counter: [Column; 2],
}

impl Columns {
    /// Whether the row is one that a spreadsheet's user added. A real category has several words.
    fn is_summary(&self, csv: &CsvReader) -> bool {
        self.category.is_some()
            && csv.text(self.name).is_none()
            && csv.text(self.category).is_none_or(|category| !category.contains('_'))
    }

    fn of(csv: &CsvReader) -> Self {
        let one = |name: &str| csv.column(&[name]);
        let sizes = ["Grid_Size", "Workgroup_Size"];
        Self {
            guid: one("Guid"),
            category: csv.column(&["Kind", "Domain"]),
            name: csv.column(&["Kernel_Name", "Function", "Direction", "Product_Name"]),
            times: ["Start_Timestamp", "End_Timestamp"].map(one),
            correlation: one("Correlation_Id"),
            pid: one("Process_Id"),
            tid: one("Thread_Id"),
            stream: one("Stream_Id"),
            agent: one("Agent_Id"),
            copy_agents: ["Source_Agent_Id", "Destination_Agent_Id"].map(one),
            ids: ["Dispatch_Id", "Kernel_Id", "Queue_Id"].map(one),
            extents: sizes.map(|size| ["X", "Y", "Z"].map(|axis| one(&format!("{size}_{axis}")))),
            products: sizes.map(one),
            memories: [
                csv.column(&["LDS_Block_Size", "Group_Segment_Size"]),
                csv.column(&["Scratch_Size", "Private_Segment_Size"]),
            ],
            registers: ["SGPR_Count", "VGPR_Count", "Accum_VGPR_Count"].map(one),
            counter: ["Counter_Name", "Counter_Value"].map(one),
        }
    }
}

/// The current row of a file.
#[derive(Clone, Copy)]
struct Row<'a> {
    csv: &'a CsvReader,
    columns: &'a Columns,
    process: u64,
}

/// A dispatch that counters may belong to.
struct Known {
    /// `None` if it was skipped for its times.
    dispatch: Option<Dispatch>,
    /// Its place among the dispatches that have counters.
    place: Option<usize>,
    /// Only rows of counters have one.
    pid: Option<i64>,
}

#[derive(Default)]
pub(super) struct Run {
    pub builder: ActivityBuilder,
    pub dispatches: Dispatches,
    pub agents: Agents,
    pub has_counters: bool,
    counter_index: CounterIndex,
    processes: HashMap<String, u64>,
    /// By process and `Dispatch_Id`.
    known: HashMap<(u64, Option<i64>), Known>,
    /// Set if the kernels have no `Dispatch_Id`, so that counters must find them by correlation.
    is_known_by_correlation: bool,
}

impl Run {
    pub fn read(
        &mut self,
        sort: Sort,
        mut csv: CsvReader,
        limits: &RecordLimits<'_>,
    ) -> Result<()> {
        let (columns, mut is_cut) = (&Columns::of(&csv), false);
        self.is_known_by_correlation |= sort == Sort::Kernels && columns.ids[0].is_none();
        for row_count in 0.. {
            let agent_bytes = if sort == Sort::Agents { 256 * row_count } else { 0 };
            limits.checkpoint(self.bytes_held() + agent_bytes)?;
            match csv.advance_by_line(columns.name)? {
                Line::End => break,
                Line::Skipped(problem) => {
                    is_cut = problem.code == Code::Truncated;
                    self.builder.draft.problems.add(problem);
                }
                Line::Row if columns.is_summary(&csv) => {
                    let cause = "a row without a name, such as one of totals, is skipped";
                    self.builder.draft.problems.add(csv.problem(Code::BadRow, cause));
                }
                Line::Row => {
                    let row =
                        Row { csv: &csv, columns, process: self.process(csv.text(columns.guid)) };
                    match sort {
                        Sort::Agents => self.add_agent(row),
                        Sort::Calls => self.add_call(row),
                        Sort::Copies => self.add_copy(row),
                        Sort::Kernels => self.add_kernel(row),
                        Sort::Counters => self.add_counter(row),
                    }
                }
            }
        }
        self.agents.sort();
        let problems = &mut self.builder.draft.problems;
        problems.extend(csv.warning().into_iter().chain(csv.stream_problem().filter(|_| !is_cut)));
        Ok(())
    }

    fn bytes_held(&self) -> usize {
        let known_bytes = 2 * self.known.len() * size_of::<Known>();
        self.builder.draft.peak_bytes() + self.dispatches.bytes_held() + known_bytes
    }

    fn process(&mut self, guid: Option<&str>) -> u64 {
        let (Some(guid), next) = (guid, self.processes.len() as u64 + 1) else {
            return ONLY_PROCESS;
        };
        self.processes
            .get(guid)
            .copied()
            .unwrap_or_else(|| *self.processes.entry(guid.into()).or_insert(next))
    }

    /// Reports a cell that cannot be read, with what `error` says of it.
    fn report(&mut self, code: Code, row: Row<'_>, error: ReadError) {
        let first_offset = Some(row.csv.offset());
        self.builder.draft.problems.add(Problem { code, first_offset, ..error.problem });
    }

    fn integer(&mut self, row: Row<'_>, column: Column) -> Option<i64> {
        row.csv.integer(column).map_err(|error| self.report(Code::BadValue, row, error)).ok()?
    }

    fn integers<const N: usize>(&mut self, row: Row<'_>, columns: [Column; N]) -> [Option<i64>; N] {
        columns.map(|column| self.integer(row, column))
    }

    /// Returns the place of its record, unless it is skipped.
    fn add(&mut self, row: Row<'_>, (label, kind): (LabelId, Kind), place: Place) -> Option<usize> {
        let [start, end] = row.columns.times.map(|column| row.csv.integer(column));
        let start = match start {
            // The counters of 2024 have no times.
            Ok(start) => start.or(row.columns.times[0].is_none().then_some(0)),
            Err(error) => {
                self.report(Code::BadTime, row, error);
                self.builder.args.clear();
                return None;
            }
        };
        let correlation = correlation(self.integer(row, row.columns.correlation));
        let (end, process, offset) = (end.ok().flatten(), row.process, Some(row.csv.offset()));
        self.builder.add(Activity { label, kind, process, place, start, end, correlation, offset })
    }

    fn add_agent(&mut self, row: Row<'_>) {
        let column = |names: &[&str]| row.csv.column(names);
        let is_gpu =
            row.csv.text(column(&["Agent_Type"])).is_some_and(|it| it.eq_ignore_ascii_case("GPU"));
        let [id, compute_units] =
            self.integers(row, [column(&["Logical_Node_Id", "Node_Id"]), column(&["Cu_Count"])]);
        let arch = row.csv.text(column(&["Name"])).map(str::to_lowercase);
        let gpu = is_gpu.then(|| Gpu {
            device: None,
            arch: arch.map(|arch| self.builder.draft.strings.intern(&arch)),
            product_name: row.csv.text(row.columns.name).map(String::from),
            compute_units,
        });
        self.agents.add(row.process, id, gpu);
    }

    fn add_call(&mut self, row: Row<'_>) {
        let Row { csv, columns, .. } = row;
        let [start, end] = columns.times.map(|column| csv.text(column));
        let text = columns.name.and_then(|column| csv.cell(column));
        let label = host_label(&mut self.builder, csv.text(columns.category), text, start != end);
        let [pid, tid] = self.integers(row, [columns.pid, columns.tid]);
        self.add(row, label, Place::Host { pid, tid });
    }

    fn add_copy(&mut self, row: Row<'_>) {
        let Row { csv, columns, process } = row;
        let direction = csv.text(columns.name);
        let label = self.builder.label_in(b'X', csv.text(columns.category), direction);
        let [from, to] =
            columns.copy_agents.map(|agent| self.agents.device(process, csv.text(agent)));
        let kind = copy_kind(direction);
        let is_to_host = kind == Kind::MemcpyD2h && !self.agents.knows(process);
        let device = if is_to_host { from } else { to.or(from) };
        let stream = self.integer(row, columns.stream);
        self.add(row, (label, kind), Place::Device { device, stream });
    }

    fn key(&mut self, row: Row<'_>) -> (u64, Option<i64>) {
        let column =
            if self.is_known_by_correlation { row.columns.correlation } else { row.columns.ids[0] };
        (row.process, row.csv.integer(column).ok().flatten())
    }

    fn add_kernel(&mut self, row: Row<'_>) {
        let dispatch = self.add_dispatch(row);
        if self.has_counters {
            let key = self.key(row);
            self.known.insert(key, Known { dispatch, place: None, pid: None });
        }
    }

    fn add_dispatch(&mut self, row: Row<'_>) -> Option<Dispatch> {
        let Row { csv, columns, process } = row;
        let category = csv.text(columns.category).or(Some("KERNEL_DISPATCH"));
        let label =
            self.builder.kernel_in(category, csv.text(columns.name).map(without_descriptor_suffix));
        let [dispatch_id, kernel_id, queue_id] = self.integers(row, columns.ids);
        let [grid, workgroup] = columns.extents.map(|axes| Extent::new(self.integers(row, axes)));
        let [lds_size, scratch_size] = self.integers(row, columns.memories);
        let registers = self.integers(row, columns.registers);
        if !self.builder.draft.args.were_dropped {
            DispatchArgs {
                dispatch_id,
                kernel_id,
                queue_id,
                grid,
                workgroup,
                lds_size,
                scratch_size,
                registers,
            }
            .write(&mut self.builder.args);
        }
        let [grid_size, workgroup_size] = self.integers(row, columns.products);
        let device = self.agents.device(process, csv.text(columns.agent));
        let stream = self.integer(row, columns.stream);
        let record = self.add(row, label, Place::Device { device, stream })?;
        Some(Dispatch {
            event: EventId::new(record),
            dispatch_id,
            ts: Some(self.builder.draft.records[record].ts),
            grid_size: grid_size.or(grid.and_then(Extent::product)),
            workgroup_size: workgroup_size.or(workgroup.and_then(Extent::product)),
            arch: device.and_then(|device| self.agents.gpu((process, device))?.arch),
        })
    }

    fn add_counter(&mut self, row: Row<'_>) {
        let (Row { csv, columns, .. }, key) = (row, self.key(row));
        let (Some(_), Some(name)) = (key.1, csv.text(columns.counter[0])) else {
            let cause = "a counter without a name or a dispatch is skipped";
            return self.builder.draft.problems.add(csv.problem(Code::BadCounter, cause));
        };
        // Files of several processes get joined with `cat`, and each process counts from 1.
        let pid = csv.integer(columns.pid).ok().flatten();
        if self.known.get(&key).is_none_or(|known| known.pid.is_some() && known.pid != pid) {
            let dispatch = self.add_dispatch(row);
            self.known.insert(key, Known { dispatch, place: None, pid });
        }
        let Some(Known { dispatch: Some(dispatch), place, .. }) = self.known.get_mut(&key) else {
            return;
        };
        let all = &mut self.dispatches.all;
        let place = *place.get_or_insert_with(|| {
            all.push(*dispatch);
            all.len() - 1
        });
        match csv.float(columns.counter[1]) {
            Ok(Some(value)) => {
                let counter = self.counter_index.place(name, &mut self.dispatches);
                self.dispatches.add_value(place, counter, value);
            }
            Ok(None) => {}
            Err(error) => self.report(Code::BadCounter, row, error),
        }
    }
}
