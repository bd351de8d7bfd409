//! From an agent as a row spells it to a GPU.

use foldhash::HashMap;

use crate::formats::activity::ProcessDevice;
use crate::formats::rocm::Gpu;

/// The process of rows without a `Guid`.
pub(super) const ONLY_PROCESS: u64 = 0;

/// By process, its GPUs in the order of their `Logical_Node_Id`.
#[derive(Default)]
pub(super) struct Agents(HashMap<u64, Vec<(i64, Gpu)>>);

impl Agents {
    /// A CPU has no `gpu`, but shows that the process lists its agents.
    pub fn add(&mut self, process: u64, id: Option<i64>, gpu: Option<Gpu>) {
        self.0.entry(process).or_default().extend(id.zip(gpu));
    }

    /// Follows the last [`Self::add`].
    pub fn sort(&mut self) {
        for gpus in self.0.values_mut() {
            gpus.sort_by_key(|&(id, _)| id);
            gpus.dedup_by_key(|&mut (id, _)| id);
        }
    }

    fn of(&self, process: u64) -> Option<&[(i64, Gpu)]> {
        self.0.get(&process).or(self.0.get(&ONLY_PROCESS)).map(Vec::as_slice)
    }

    /// Whether it can tell a GPU from a CPU by an agent's number alone.
    pub fn knows(&self, process: u64) -> bool {
        self.of(process).is_some()
    }

    /// The device of `Agent 2`, `2` or `GPU 1`; `None` for a CPU. Where no agents are listed, it is the
    /// number as written.
    pub fn device(&self, process: u64, agent: Option<&str>) -> Option<i64> {
        let (word, number) = agent?.rsplit_once(' ').unwrap_or(("", agent?));
        let number = number.strip_suffix(".0").unwrap_or(number).parse().ok()?;
        match self.of(process) {
            _ if word.eq_ignore_ascii_case("CPU") => None,
            Some(gpus) if !word.eq_ignore_ascii_case("GPU") => {
                gpus.binary_search_by_key(&number, |&(id, _)| id).ok().map(|place| place as i64)
            }
            _ => Some(number),
        }
    }

    pub fn gpu(&self, (process, device): ProcessDevice) -> Option<&Gpu> {
        Some(&self.of(process)?.get(usize::try_from(device).ok()?)?.1)
    }
}
