//! The top-level members other than `traceEvents`.

use crate::json::Json;
use crate::json::number::{micros_to_nanos, scaled};
use crate::model::{DEVICE_STRIDE, Family, Kind, Trace};

/// Each key with the valid JSON of its value, in file order.
#[derive(Default)]
pub struct Header(Vec<(String, Vec<u8>)>);

impl Header {
    pub fn add(&mut self, key: String, value: &[u8]) {
        self.0.push((key, value.to_vec()));
    }

    fn get(&self, key: &str) -> Json<'_> {
        let last = self.0.iter().rfind(|(known, _)| known == key);
        last.map(|(_, value)| Json(value)).unwrap_or_default()
    }

    pub fn has(&self, key: &str) -> bool {
        !self.get(key).0.is_empty()
    }

    pub fn keys(&self) -> Vec<&str> {
        self.0.iter().map(|(key, _)| key.as_str()).collect()
    }

    /// Whether a file that ends within this header was going to be a trace.
    pub fn is_a_profilers(&self) -> bool {
        let is_kineto = self.0.len() == 1 && self.get("schemaVersion").0 == b"1";
        is_kineto
            || ["deviceProperties", "distributedInfo", "displayTimeUnit"]
                .iter()
                .any(|key| self.has(key))
    }

    pub fn describe(&self, trace: &mut Trace) {
        let device = self.device(trace);
        let info = &mut trace.info;
        let distributed = self.get("distributedInfo");
        info.rank = distributed.get("rank").integer().or(info.rank);
        // The header of a merged file is that of one of its parts.
        info.rank = info.rank.filter(|_| trace.merged_ranks.is_empty());
        info.world_size = distributed.get("world_size").integer();
        info.host = self.get("host_name").text().map(String::from);
        info.device = device.get("name").text().filter(|name| !name.is_empty()).map(String::from);
        info.compute_units = device.get("numSms").integer();
        info.device_memory_bytes = device.get("totalGlobalMem").integer();
        info.base_time_ns = match info.family {
            Family::Clang | Family::Lld => micros_to_nanos(self.get("beginningOfTime").unquoted()),
            // Before PyTorch wrote a base, its times were Unix time.
            Family::Torch if !self.has("baseTimeNanoseconds") => Some(0),
            _ => scaled(self.get("baseTimeNanoseconds").unquoted(), 0),
        };
        info.metadata = self.json();
    }

    /// The properties of the device that did the first work, else those of a set of equal devices.
    fn device(&self, trace: &Trace) -> Json<'_> {
        let devices: Vec<_> = self.get("deviceProperties").items().collect();
        let Some(&first) = devices.first() else { return Json::default() };
        let differs = |key| devices.iter().any(|device| device.get(key) != first.get(key));
        if !["name", "numSms", "totalGlobalMem"].into_iter().any(differs) {
            return first;
        }
        let used = trace
            .events_of(Kind::is_device_work)
            .min_by_key(|work| work.ts())
            .and_then(|work| Some(work.device()? % DEVICE_STRIDE));
        let all_alike = !differs("name");
        let found =
            devices.into_iter().find(|device| used.is_some() && device.get("id").integer() == used);
        found.or(all_alike.then_some(first)).unwrap_or_default()
    }

    fn json(&self) -> Option<String> {
        let mut seen = foldhash::HashSet::default();
        let last_of_each = self.0.iter().rev().filter(|(key, _)| seen.insert(key));
        let mut members: Vec<_> = last_of_each
            .map(|(key, value)| {
                let one_line: String =
                    String::from_utf8_lossy(value).lines().map(str::trim_ascii).collect();
                format!("{}:{one_line}", serde_json::Value::from(key.as_str()))
            })
            .collect();
        members.reverse();
        (!members.is_empty()).then(|| format!("{{{}}}", members.join(",")))
    }
}
